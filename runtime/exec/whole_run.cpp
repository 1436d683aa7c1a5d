#include "exec/whole_run.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// After this many launches in a row on one device, a storage moves there altogether, and
/// footprints are no longer evaluated for it.
constexpr unsigned launches_to_settle = 4;

bool settles(Storage &storage, const Device &device) {
  Storage::Habit &habit = storage.habit;
  if (habit.home != device.index()) habit.launches_at_home = 0;
  habit.home = device.index();
  habit.launched = true;
  habit.launches_at_home = std::min(habit.launches_at_home + 1, launches_to_settle);
  return habit.launches_at_home == launches_to_settle;
}

/// Treats every argument as read in full, and written in full if the kernel can write it.
void claim_arguments(const BoundLaunch &launch, Device &device) {
  for (const plan::Binding &binding : launch.bindings()) {
    Storage &storage = *launch.storages()[binding.storage];
    const MemoryId memory = storage.memory(device);
    if (!storage.directory().valid(memory).contains(binding.range))
      storage.supply(device, binding.range);
    if (launch.kernel().use(binding.parameter).writes) storage.written(memory, binding.range);
  }
}

} // namespace

Sequence run_whole(const BoundLaunch &launch, Device &device, const plan::Division &division,
                   plan::GroupRange groups, const Watch &watch, std::unique_lock<std::mutex> &lock,
                   bool may_unlock) {
  const auto storages = launch.storages();
  const std::vector<DeviceBuffer> buffers = launch.allocate(device);
  bool settled = true;
  for (Storage *storage : storages) {
    storage->await_others(device);
    settled = settles(*storage, device) && settled;
  }

  // What the device holds can change owner now: that loses nothing if the launch fails.
  std::vector<plan::Touch> touches;
  if (settled || !launch.kernel().metadata().rewritten) {
    claim_arguments(launch, device);
  } else {
    touches = plan::touch(launch.facts(), division, groups);
    for (std::size_t s = 0; s < storages.size(); ++s) storages[s]->supply(device, touches[s].need);
  }

  const std::vector<plan::Box> boxes = division.boxes(groups);
  const auto entered = [&] {
    for (Storage *storage : storages) storage->used(device, device.issued() + 1);
    if (may_unlock && touches.empty() && boxes.size() == 1 && !launch.has_images()) lock.unlock();
  };
  Sequence last = 0;
  for (const plan::Box &box : boxes)
    last = launch.enqueue(device, buffers, box, watch, std::ref(entered));
  if (lock)
    for (Storage *storage : storages) storage->used(device, last);
  for (std::size_t s = 0; s < touches.size(); ++s)
    storages[s]->written(storages[s]->memory(device), touches[s].own);
  return last;
}

} // namespace clcl::exec
