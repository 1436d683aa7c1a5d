// Where the bytes of a transfer come from and go to.
#pragma once

#include "exec/order/operation.hpp"

namespace clcl::exec {

/// A call that must not block copies at most this much in the host's memory by itself.
inline constexpr std::uint64_t largest_quick_copy = 256 << 10;

/// Notes a transfer for the planning of loops, before it runs. A copy has a `target`, in which it
/// starts at `to`.
void note_in_journal(plan::Loop::Transfer kind, const Storage &storage, Range range,
                     const Storage *target = nullptr, std::uint64_t to = 0) ENGINE_LOCKED;

/// The device that is likely to use the storage next, if one alone is.
std::optional<std::size_t> likely_user(const Storage &storage,
                                       const Placement &placement) ENGINE_LOCKED;

/// Whether the device has `range` allocated in memory of its own, or has room for the storage.
bool may_reach(const Storage &storage, const Device &device, Range range) ENGINE_LOCKED;
/// Allocates the storage on the device if `may_reach` allows, and returns whether `range` is there.
bool reaches(Lock &lock, Storage &storage, Device &device, Range range) ENGINE_LOCKED;

/// The device to which new contents should go, if it `may_reach` them. Null for the host copy.
Device *destination(const Storage &storage, Range range, const Placement &placement) ENGINE_LOCKED;

/// Whether `memory` has `range` allocated. Unwritten bytes count as held even where it has not.
inline bool is_allocated(const Storage &storage, MemoryId memory, Range range) {
  return memory == MemoryId::Host ||
         storage.addressable(storage.memories()->device(plan::device_of(memory)), range);
}

/// The one memory that has all of `range` allocated and up to date, `preferred` if it has.
std::optional<MemoryId> holder_of(const Storage &storage, Range range,
                                  MemoryId preferred) ENGINE_LOCKED;

/// Calls `visit(memory, stripes)` for parts of `where` that cover it, each held by that memory.
/// Unless it is `divisible`, or if a memory is not `usable`, the bytes go to the host first.
template <class Usable, class Visit>
void for_each_source(Lock &lock, Storage &storage, const Stripes &where, bool divisible,
                     MemoryId preferred, Usable usable, Visit visit) ENGINE_LOCKED {
  auto memory = holder_of(storage, {where.offset, where.end()}, preferred);
  if (memory && usable(*memory)) return visit(*memory, where);
  const Region region(where);
  memory = storage.directory().holder(region, preferred);
  if (memory && is_allocated(storage, *memory, region.hull()) && usable(*memory))
    return visit(*memory, where);
  const auto sources = storage.directory().sources(region);
  std::uint64_t found = 0;
  for (const auto &[holder, part] : sources) found += usable(holder) ? part.size() : 0;
  if (!divisible || found != region.size()) {
    storage.gather(lock, region);
    return visit(MemoryId::Host, where);
  }
  for (const auto &[holder, part] : sources)
    for (const Stripes &stripes : part.stripes()) visit(holder, stripes);
}

/// Calls `work`, which uses a device for what the host can do too. Returns whether it succeeded.
template <class Work> bool try_on_device(Work work) ENGINE_LOCKED {
  try {
    work();
    return true;
  } catch (const DataError &) {
    throw;
  } catch (const Error &error) {
    warn(std::string(error.what()) + "; going through the host's memory");
    return false;
  }
}

/// The host copy, once no kernel uses `range`, whose earlier contents do not matter.
std::byte *host_to_overwrite(Lock &lock, Storage &storage, Range range) ENGINE_LOCKED;

} // namespace clcl::exec
