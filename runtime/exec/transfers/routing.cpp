#include "exec/transfers/routing.hpp"

#include <bit>

namespace clcl::exec {
namespace {

/// Less than this waits on the host, so that many small buffers cost a device nothing until used.
constexpr std::uint64_t least_bytes_to_send_ahead = 256 << 10;

} // namespace

void note_in_journal(plan::Loop::Transfer kind, const Storage &storage, Range range,
                     const Storage *target, std::uint64_t to) {
  Memories &memories = *storage.memories();
  memories.journal.note(std::uint64_t(kind) << 8 | std::bit_width(range.size()));
  if (memories.recording == nullptr || memories.recording->full()) return;
  std::vector<plan::Loop::Operand> operands{{storage.serial(), storage.state()}};
  if (target != nullptr) operands.push_back({target->serial(), target->state()});
  memories.recording->add(kind, operands, range, to);
}

std::optional<std::size_t> likely_user(const Storage &storage, const Placement &placement) {
  const Memories &memories = *storage.memories();
  if (placement.device) return placement.device;
  if (storage.history.launched) return storage.history.home;
  const std::size_t primary =
      memories.team != 0 ? std::countr_zero(memories.team) : memories.primary().index();
  // GPUs get their shares from the primary faster than the host could fill a copy of its own.
  const plan::DeviceSet users = memories.team != 0                ? memories.team
                                : memories.link(primary).relays() ? plan::only(primary)
                                                                  : memories.model().twins(primary);
  const bool alone =
      memories.size() == 1 || (!memories.settings().schedule && std::has_single_bit(users));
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
