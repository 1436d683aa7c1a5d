#include "exec/launch/routine.hpp"

#include "exec/launch/enqueue.hpp"

namespace clcl::exec {
namespace {

/// A launch may be this much larger than the one that was found to be brief.
constexpr double most_growth = 2;

/// Estimating a launch's work can take as long as four launches. Once a kernel has had this many
/// sizes, they are taken to drift, and only a sample of the new ones is estimated.
constexpr std::size_t most_known_sizes = 64, launches_between_estimates = 16;

bool is_small_enough(const Launch &launch, const plan::Grid &grid, double units) ENGINE_LOCKED {
  Learning &learning = launch.kernel->learning();
  const auto items = double(grid.group_count() * grid.group_size());
  const std::hash<std::string_view> hash;
  std::size_t key = hash(bytes_of(grid.groups));
  for (const std::uint32_t parameter : learning.work_parameters)
    key = key * 31 + hash(launch.arguments[parameter].value);
  if (const auto known = learning.sizes.find(key); known != learning.sizes.end())
    return items * known->second <= most_growth * units;
  const bool drifts = learning.sizes.size() == most_known_sizes;
  if (drifts && grid.group_count() <= launch.kernel->routine.grid.group_count() &&
      ++learning.unknown_sizes % launches_between_estimates != 0)
    return true;
  std::vector<metadata::Argument> values;
  values.reserve(launch.arguments.size());
  for (const Argument &argument : launch.arguments)
    values.push_back({std::as_bytes(std::span(argument.value)), argument.range.size()});
  const double work = metadata::estimate_work(launch.kernel->metadata(), grid, values);
  if (drifts) learning.sizes.erase(learning.sizes.begin());
  learning.sizes[key] = work;
  return items * work <= most_growth * units;
}

/// Whether the device's buffer can be passed as it is, with nothing to move or to wait for.
bool is_ready(const Launch &launch, std::size_t parameter, const Device &device) ENGINE_LOCKED {
  const Argument &argument = launch.arguments[parameter];
  const Kernel &kernel = *launch.kernel;
  const Storage &storage = *argument.storage;
  const MemoryId memory = storage.memory(device);
  const bool takes_origin =
      kernel.metadata().rewritten &&
      kernel.metadata().parameters[parameter].kind != metadata::ParameterKind::ConstantBuffer;
  return (!argument.image || storage.image()) && storage.history.at_home() &&
         storage.history.home == device.index() &&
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
  const auto &[device, chosen, local, last, units, could_spread] = kernel.routine;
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
  for (std::size_t i = 0; i < launch.arguments.size(); ++i)
    if (launch.arguments[i].storage && !is_ready(launch, i, *device)) return std::nullopt;
  if (units != 0 && !is_small_enough(launch, grid, units)) return std::nullopt;
  return RoutineLaunch(launch, *device, grid);
}

bool RoutineLaunch::run(Turn &turn) const {
  Kernel &kernel = *launch_->kernel;
  Device &device = *device_;
  Lane &lane = turn.lane(device);
  const bool follows = kernel.metadata().addresses != metadata::AddressUse::None;
  const auto for_each_buffer = [&](auto visit) ENGINE_LOCKED {
    std::size_t parameter = 0;
    for (const Argument &argument : launch_->arguments)
      if (const bool writes = kernel.use(parameter++).writes; argument.storage)
        visit(*argument.storage, argument.range, writes);
  };
  Fence after = kernel.has_hidden_effects() ? turn.earlier(device) : Fence();
  if (!device.has_used_only(lane))
    for_each_buffer([&](const Storage &storage, Range range, bool writes) ENGINE_LOCKED {
      after.add(storage.pending(device, range, writes, follows));
    });
  Watch watch = turn.watch();
  // An event can cost more than a brief launch, whose end a later wait covers just as well.
  if (kernel.routine.units != 0) watch.event = false;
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
  for_each_buffer([&](Storage &storage, Range range, bool writes) ENGINE_LOCKED {
    storage.used(device, completion, range, writes);
    if (writes) storage.written(storage.memory(device), range);
    storage.history.note_launch(device.index());
  });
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
