#include "exec/launch/whole_run.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// After this many launches in a row on one device, a storage moves there altogether, and
/// footprints are no longer evaluated for it.
constexpr unsigned launches_to_settle = 4;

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

void note_use(const BoundLaunch &launch, const Device &device, Sequence sequence) {
  for (const plan::Binding &binding : launch.bindings())
    launch.storages()[binding.storage]->used(device, sequence,
                                             launch.kernel().use(binding.parameter).writes);
  if (launch.kernel().metadata().addresses != metadata::AddressUse::None)
    launch.engine().anchors(device.index()).followed(sequence);
}

/// Brings all that a stored address may lead to onto the device, and keeps the launch's own
/// buffers there if it may store their addresses.
void honour_addresses(const BoundLaunch &launch, Device &device) {
  const metadata::Kernel &kernel = launch.kernel().metadata();
  if (kernel.addresses == metadata::AddressUse::None) return;
  launch.engine().anchors(device.index()).recall();
  if (!may_store_addresses(kernel)) return;
  for (const plan::Binding &binding : launch.bindings())
    if (is_buffer(kernel.parameters[binding.parameter].kind))
      launch.storages()[binding.storage]->anchor(
          device,
          kernel.addresses == metadata::AddressUse::Stores ? Anchoring::Firm : Anchoring::Loose);
}

} // namespace

Sequence run_whole(const BoundLaunch &launch, Device &device, const plan::Division &division,
                   plan::GroupRange groups, const Watch &watch, std::unique_lock<std::mutex> &lock,
                   bool may_unlock) {
  const auto storages = launch.storages();
  bool settled = true;
  for (Storage *storage : storages) {
    storage->await_others(device);
    storage->habit.note_launch(device.index());
    settled = settled && storage->habit.launches_at_home >= launches_to_settle;
  }
  std::vector<plan::Touch> touches;
  if (launch.compact(device) || (!settled && launch.kernel().metadata().rewritten))
    touches = plan::touch(launch.facts(), division, groups);
  const std::vector<DeviceBuffer> buffers = launch.allocate(device, touches);
  honour_addresses(launch, device);

  // What the device holds can change owner now: that loses nothing if the launch fails.
  try {
    if (touches.empty()) claim_arguments(launch, device);
  } catch (const DataError &) {
    // The launch may not need the bytes that are lost.
    if (!launch.kernel().metadata().rewritten) throw;
    touches = plan::touch(launch.facts(), division, groups);
  }
  for (std::size_t s = 0; s < touches.size(); ++s) storages[s]->supply(device, touches[s].need);

  const auto entered = [&] {
    note_use(launch, device, device.issued() + 1);
    if (may_unlock && touches.empty() && !launch.has_images()) lock.unlock();
  };
  const Sequence last =
      launch.enqueue(device, buffers, division.boxes(groups)[0], watch, std::ref(entered));
  if (lock) note_use(launch, device, last);
  for (std::size_t s = 0; s < touches.size(); ++s)
    storages[s]->written(storages[s]->memory(device), touches[s].own);
  return last;
}

} // namespace clcl::exec
