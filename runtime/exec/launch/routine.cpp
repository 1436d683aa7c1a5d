#include "exec/launch/routine.hpp"

#include "exec/launch/enqueue.hpp"

namespace clcl::exec {
namespace {

using plan::tuning;

/// A brief launch may grow a little, and a lengthy one has to keep the size that its loop knows.
bool keeps_size(const Launch &launch, const plan::Grid &grid) ENGINE_LOCKED {
  Learning &learning = launch.kernel->learning();
  const Kernel::Routine &routine = launch.kernel->routine;
  const bool brief = routine.load == 0, same_groups = grid.groups == routine.grid.groups;
  if (same_groups && learning.work_parameters.empty()) return true;
  if (!same_groups && !brief) return false;
  const auto suits = [&](double work) ENGINE_LOCKED {
    const double units = double(grid.group_count() * grid.group_size()) * work;
    return brief ? units <= tuning.most_growth * routine.units : units == routine.units;
  };
  std::size_t key = 0;
  const auto mix = [&](std::uint64_t part) { key = (key + part) * 0x9e3779b97f4a7c15; };
  std::ranges::for_each(grid.groups, mix);
  for (const std::uint32_t parameter : learning.work_parameters)
    for (const char byte : launch.arguments[parameter].value) mix(std::uint8_t(byte));
  if (const auto known = learning.sizes.find(key); known != learning.sizes.end())
    return suits(known->second);
  const bool drifts = learning.sizes.size() == tuning.most_known_sizes;
  if (drifts && brief && grid.group_count() <= routine.grid.group_count() &&
      ++learning.unknown_sizes % tuning.launches_between_estimates != 0)
    return true;
  std::vector<metadata::Argument> values;
  values.reserve(launch.arguments.size());
  for (const Argument &argument : launch.arguments)
    values.push_back({std::as_bytes(std::span(argument.value)), argument.range.size()});
  const double work = metadata::estimate_work(launch.kernel->metadata(), grid, values);
  if (drifts) learning.sizes.erase(learning.sizes.begin());
  return suits(learning.sizes[key] = work);
}

/// Whether the device's buffer can be passed as it is, with nothing to move or to wait for.
[[gnu::noinline]] bool is_ready(const Launch &launch, std::size_t parameter,
                                const Device &device) ENGINE_LOCKED {
  const Argument &argument = launch.arguments[parameter];
  const Kernel &kernel = *launch.kernel;
  const Storage &storage = *argument.storage;
  const MemoryId memory = storage.memory(device);
  const bool takes_origin = kernel.metadata().rewritten &&
                            kernel.use(parameter).kind != metadata::ParameterKind::ConstantBuffer;
  return storage.history.at_home() && storage.history.home == device.index() &&
         storage.addressable(device, {0, storage.size()}) && storage.on_loan.empty() &&
         storage.directory().valid(memory).contains(argument.range) &&
         (takes_origin ||
          (argument.range.size() == storage.size() && storage.buffer(device).origin == 0)) &&
         (!may_store_addresses(kernel.metadata()) || storage.anchoring(device)) &&
         (memory != MemoryId::Host ||
          (storage.aligned(kernel.use(parameter).alignment) &&
           storage.pending_in_place(argument.range, true, &device).reached()));
}

bool addresses_lead_to(const Device &device, Memories &memories) ENGINE_LOCKED {
  for (std::size_t i = 0; i < memories.size(); ++i)
    if (i == device.index() ? memories.anchors(i).any_strays() : memories.anchors(i).any())
      return false;
  return true;
}

} // namespace

std::optional<RoutineLaunch> RoutineLaunch::of(const Launch &launch, const Placement &placement) {
  Kernel &kernel = *launch.kernel;
  const auto &[device, chosen, local, last, units, site, load, could_spread] = kernel.routine;
  const metadata::AddressUse addresses = kernel.metadata().addresses;
  if (device == nullptr || kernel.sample_due() || device->info().remote ||
      chosen != placement.device || placement.job_devices != 0 || local != launch.local ||
      (launch.schedule != nullptr ? *launch.schedule : kernel.members().settings().schedule) ||
      addresses == metadata::AddressUse::Stores ||
      (addresses != metadata::AddressUse::None &&
       !addresses_lead_to(*device, Memories::of(kernel.members()))))
    return std::nullopt;
  plan::Grid grid = last;
  grid.dimensions = launch.dimensions;
  grid.offset = launch.offset;
  for (unsigned d = 0; d < 3; ++d) {
    if (launch.global[d] == last.groups[d] * last.local[d]) continue;
    // The size of the groups may have been chosen for the range.
    if (!local) return std::nullopt;
    grid.groups[d] = launch.global[d] / last.local[d];
  }
  Lane &lane = device->lane(placement.lane.value_or(0));
  const bool follows = addresses != metadata::AddressUse::None;
  const Kernel::Use *use = kernel.uses().data();
  for (const Argument &argument : launch.arguments) {
    const Kernel::Use &own = *use++;
    if (!argument.storage) continue;
    if (argument.image && !argument.storage->image()) return std::nullopt;
    if (argument.storage->repeats(lane, argument.range, own.writes, follows)) continue;
    if (!is_ready(launch, &own - kernel.uses().data(), *device)) return std::nullopt;
  }
  if (units != 0 && !keeps_size(launch, grid)) return std::nullopt;
  return RoutineLaunch(launch, lane, grid);
}

bool RoutineLaunch::run(Turn &turn) const {
  Kernel &kernel = *launch_->kernel;
  Lane &lane = *lane_;
  Device &device = lane.device();
  const bool follows = kernel.metadata().addresses != metadata::AddressUse::None;
  const auto for_each_buffer = [&](auto visit) ENGINE_LOCKED {
    const Kernel::Use *use = kernel.uses().data();
    for (const Argument &argument : launch_->arguments)
      if (const bool writes = use++->writes; argument.storage)
        visit(*argument.storage, argument.range, writes);
  };
  Fence after = kernel.has_hidden_effects() ? turn.earlier(device) : Fence();
  if (!device.has_used_only(lane))
    for_each_buffer([&](const Storage &storage, Range range, bool writes) ENGINE_LOCKED {
      if (!storage.repeats(lane, range, writes, follows))
        after.add(storage.pending(device, range, writes, follows));
    });
  Watch watch = turn.watch();
  watch.load = kernel.routine.load;
  // An event can cost more than a brief launch, whose end a later wait covers just as well.
  if (kernel.routine.units != 0 && watch.load == 0) watch.event = false;
  Enqueued enqueued;
  try {
    const Unlocked unlocked(turn.lock);
    lane.follow(after);
    enqueued = enqueue_kernel(*launch_, grid_, lane, {{}, grid_.groups}, std::move(watch),
                              [&](const Argument &argument, std::size_t) -> auto & {
                                return argument.storage->buffer(device);
                              });
  } catch (const Error &) {
    return false;
  }
  const Completion completion = enqueued.completion;
  for_each_buffer([&](Storage &storage, Range range, bool writes)
                      ENGINE_LOCKED { storage.launched(completion, range, writes, follows); });
  if (follows) Memories::of(kernel.members()).anchors(device.index()).followed(completion);
  turn.fence.add(completion);
  kernel.count_launch();
  kernel.count_sample();
  kernel.members().recorder().with([&](Recording &) {
    ++kernel.record().launches;
    kernel.record().specialized_launches += enqueued.specialized ? 1 : 0;
    kernel.record().groups[device.index()] += grid_.group_count();
  });
  return true;
}

} // namespace clcl::exec
