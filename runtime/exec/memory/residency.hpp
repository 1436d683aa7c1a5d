#pragma once

#include "exec/devices/image.hpp"
#include "exec/memory/anchors.hpp"
#include "exec/memory/uses.hpp"

#include <list>
#include <unordered_set>

namespace clcl::exec {

class Storage;

/// A driver's buffer or image, and the commands that may still be using it.
struct Allocation {
  Owned<cl_mem> buffer;
  Uses uses;
  std::shared_ptr<const Image> image = {};
};

/// Keeps the allocations on one device within its capacity, by evicting those used least recently.
/// Anchored ones go last, or never.
class Residency {
public:
  /// `limit` is the most that it may allocate, if the user has set one.
  Residency(Device &device, std::optional<std::uint64_t> limit);

  Anchors &anchors() { return anchors_; }
  const plan::Capacity &capacity() const { return capacity_; }
  /// Whether one more allocation of this size needs no eviction.
  bool has_room(std::uint64_t size) const ENGINE_LOCKED {
    return size <= capacity_.largest && used_ + size <= capacity_.total;
  }
  /// Whether these storages can all be on the device in full, beside the firmly anchored ones.
  bool holds(std::span<Storage *const> storages) const ENGINE_LOCKED;
  /// Whether `admit` could allocate these storages in full without moving or evicting anything.
  bool has_room(std::span<Storage *const> storages) const ENGINE_LOCKED;

  /// Gives each storage an allocation that covers its window, or all of it if there are no windows.
  /// Throws unless together they fit the capacity. If it has to evict, no other command may be
  /// running, and it releases `lock` meanwhile.
  void admit(Lock &lock, std::span<Storage *const> storages,
             std::span<const plan::Range> windows = {}) ENGINE_LOCKED;
  /// For a storage that gives up an allocation of `size` bytes. That may be taken for the next
  /// storage of its size, since a GPU takes ten launches' time to allocate and free a buffer.
  void release(Storage &storage, std::uint64_t size, Allocation &allocation) ENGINE_LOCKED;

private:
  /// A resident's anchoring and last admission, which order the evictions, and the resident.
  using Victim = std::tuple<std::optional<Anchoring>, std::uint64_t, Storage *>;

  void allocate(Storage &storage, plan::Range window) ENGINE_LOCKED;
  void evict(Lock &lock, Storage &storage) ENGINE_LOCKED;
  /// The resident to evict next, or null if all are firmly anchored or were admitted at `turn`.
  Storage *next_victim(std::uint64_t turn) ENGINE_LOCKED;
  /// Releases the oldest spares until they have at most `bytes`.
  void trim_spares(std::uint64_t bytes) ENGINE_LOCKED;

  Device &device_;
  Anchors anchors_;
  plan::Capacity capacity_;
  std::uint64_t used_ ENGINE_DATA = 0; ///< Without the spares.
  std::uint64_t clock_ ENGINE_DATA = 0;
  bool warned_of_anchors_ = false;
  std::unordered_set<Storage *> residents_ ENGINE_DATA;
  /// The residents as they were when last sorted, the next to go at the back. An entry whose
  /// storage has been used or has gone since is skipped, so one sort serves many evictions.
  std::vector<Victim> victims_ ENGINE_DATA;
  std::list<std::pair<std::uint64_t, Allocation>> spares_
      ENGINE_DATA; ///< With their sizes, the latest first.
  std::uint64_t spare_bytes_ ENGINE_DATA = 0;
};

} // namespace clcl::exec
