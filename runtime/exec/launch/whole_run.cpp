#include "exec/launch/whole_run.hpp"

namespace clcl::exec {

WholeRun::WholeRun(const BoundLaunch &launch, Device &device, const plan::Division &division,
                   plan::GroupRange groups, bool coarse)
    : launch_(launch), device_(device), division_(division), groups_(groups),
      follows_addresses_(launch.kernel().metadata().addresses != metadata::AddressUse::None) {
  if (coarse && !launch.compact(device) &&
      (!launch.kernel().metadata().rewritten || launch.at_home(&device)))
    operands_ = launch.coarse_operands();
  else
    evaluate_footprints();
}

void WholeRun::evaluate_footprints() {
  touches_ = groups_.count == division_.all().count
                 ? launch_.kernel().plans().whole(launch_.facts())
                 : plan::touch(launch_.facts(), division_, groups_);
  operands_ = launch_.operands(touches_, false);
}

bool WholeRun::starts_at_once() const {
  Memories &memories = launch_.memories();
  return launch_.kernel().is_built(device_) &&
         memories.residency(device_.index()).has_room(launch_.storages()) &&
         (!follows_addresses_ || memories.anchors(device_.index()).recalls_at_once()) &&
         Task(device_.lane(), operands_).starts_at_once();
}

/// Brings all that a stored address may lead to onto the device, and keeps the launch's own buffers
/// there if it may store their addresses.
void WholeRun::honour_addresses(Lock &lock, Lane &lane) const {
  const metadata::Kernel &kernel = launch_.kernel().metadata();
  launch_.memories().anchors(device_.index()).recall(lock, lane);
  if (!may_store_addresses(kernel)) return;
  for (const plan::Binding &binding : launch_.bindings())
    if (is_buffer(kernel.parameters[binding.parameter].kind))
      launch_.storages()[binding.storage]->anchor(
          device_,
          kernel.addresses == metadata::AddressUse::Stores ? Anchoring::Firm : Anchoring::Loose);
}

Completion WholeRun::start(Turn &turn, Watch watch) {
  Lane &lane = turn.lane(device_);
  for (Storage *storage : launch_.storages()) storage->history.note_launch(device_.index());
  launch_.make_way(turn, device_);
  const std::vector<DeviceBuffer> buffers = launch_.allocate(turn.lock, device_, touches_);
  if (follows_addresses_) honour_addresses(turn.lock, lane);
  try {
    Task(lane, operands_).supply(turn.lock);
  } catch (const DataError &) {
    // The launch may not need the bytes that are lost.
    if (!touches_.empty() || !launch_.kernel().metadata().rewritten) throw;
    evaluate_footprints();
    Task(lane, operands_).supply(turn.lock);
  }

  Task task(lane, operands_, follows_addresses_);
  const plan::Box box = groups_.count == division_.all().count
                            ? plan::Box{{}, launch_.grid().groups}
                            : division_.boxes(groups_)[0];
  task.start(
      turn.lock, launch_.kernel().has_hidden_effects() ? turn.earlier(device_) : Fence(),
      [&](auto enqueued) { enqueued(launch_.enqueue(lane, buffers, box, std::move(watch))); });
  task.commit();
  if (follows_addresses_) launch_.memories().anchors(device_.index()).followed(task.completion());
  return task.completion();
}

} // namespace clcl::exec
