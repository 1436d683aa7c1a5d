#include "exec/transfers/routing.hpp"

#include <bit>

namespace clcl::exec {
namespace {

/// Less than this waits on the host, so that many small buffers cost a device nothing until used.
constexpr std::uint64_t least_bytes_to_send_ahead = 256 << 10;

} // namespace

std::optional<std::size_t> likely_user(const Storage &storage, const Placement &placement) {
  const Memories &memories = *storage.memories();
  if (placement.device) return placement.device;
  if (storage.history.launched) return storage.history.home;
  const std::size_t primary = memories.primary().index();
  const bool alone = memories.size() == 1 || (!memories.settings().schedule &&
                                              std::has_single_bit(memories.model().twins(primary)));
  if (alone && storage.size() >= least_bytes_to_send_ahead && !storage.history.read_in_place)
    return primary;
  return std::nullopt;
}

bool may_reach(const Storage &storage, const Device &device, Range range) {
  if (storage.memory(device) == MemoryId::Host || device.failed()) return false;
  return storage.window(device).empty()
             ? storage.memories()->residency(device.index()).has_room(storage.size())
             : storage.addressable(device, range);
}

bool reaches(Lock &lock, Storage &storage, Device &device, Range range) try {
  if (!may_reach(storage, device, range)) return false;
  if (storage.window(device).empty())
    storage.memories()->residency(device.index()).admit(lock, std::array{&storage});
  return true;
} catch (const Error &) {
  // The host copy serves instead, and a launch that needs the device will report it.
  return false;
}

Device *destination(const Storage &storage, Range range, const Placement &placement) {
  const auto index = likely_user(storage, placement);
  Device *const device = index ? &storage.memories()->device(*index) : nullptr;
  return device != nullptr && may_reach(storage, *device, range) ? device : nullptr;
}

std::optional<MemoryId> holder_of(const Storage &storage, Range range, MemoryId preferred) {
  for (const MemoryId first : {preferred, MemoryId::Host})
    if (const auto memory = storage.directory().holder(range, first);
        memory && is_allocated(storage, *memory, range))
      return memory;
  return std::nullopt;
}

std::byte *host_to_overwrite(Lock &lock, Storage &storage, Range range) {
  try {
    storage.await_in_place(lock, range, true);
  } catch (const DataError &) {
    // What a failed kernel spoiled counts as lost from here on.
  }
  return storage.allocated_host();
}

} // namespace clcl::exec
