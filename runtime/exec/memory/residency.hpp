#pragma once

#include "exec/memory/anchors.hpp"
#include "plan/rounds.hpp"

#include <unordered_set>

namespace clcl::exec {

class Storage;

/// Keeps the allocations on one device within its capacity, by evicting those used least recently.
/// Anchored ones go last, or never.
class Residency {
public:
  Residency(const Anchors &anchors, plan::Capacity capacity)
      : device_(anchors.device()), anchors_(anchors), capacity_(capacity) {}

  const plan::Capacity &capacity() const { return capacity_; }
  /// Whether one more allocation of this size needs no eviction.
  bool has_room(std::uint64_t size) const {
    return size <= capacity_.largest && used_ + *lent_ + size <= capacity_.total;
  }
  /// Whether these storages can all be on the device in full, beside the firmly anchored ones.
  bool holds(std::span<Storage *const> storages) const;

  /// Gives each storage an allocation that covers its window, or all of it if there are no windows.
  /// Throws unless together they fit the capacity. Needs the engine's mutex.
  void admit(std::span<Storage *const> storages, std::span<const plan::Range> windows = {});
  /// Sets room aside for allocations that are not admitted, for as long as the result lives. A
  /// launch that cannot do without the room waits for it.
  std::shared_ptr<void> lend(std::uint64_t size);
  /// For a storage that is being destroyed, on any thread.
  void forget(Storage &storage);

private:
  /// A resident's anchoring and last admission, which order the evictions, and the resident.
  using Victim = std::tuple<std::optional<Anchoring>, std::uint64_t, Storage *>;

  void evict(Storage &storage);
  /// The resident to evict next, or null if all are firmly anchored or were admitted at `turn`.
  Storage *next_victim(std::uint64_t turn);

  Device &device_;
  const Anchors &anchors_;
  plan::Capacity capacity_;
  std::atomic<std::uint64_t> used_ = 0;
  /// Shared with the borrowers, which may outlive the engine.
  std::shared_ptr<std::atomic<std::uint64_t>> lent_ =
      std::make_shared<std::atomic<std::uint64_t>>();
  std::uint64_t clock_ = 0;
  bool warned_of_anchors_ = false;
  /// Keeps a storage from going while it is evicted.
  std::mutex mutex_;
  std::unordered_set<Storage *> residents_;
  /// The residents as they were when last sorted, the next to go at the back. An entry whose
  /// storage has been used or has gone since is skipped, so one sort serves many evictions.
  std::vector<Victim> victims_;
};

} // namespace clcl::exec
