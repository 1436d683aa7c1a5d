#include "exec/memory/residency.hpp"

#include "exec/memory/storage.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

namespace clcl::exec {

bool Residency::holds(std::span<Storage *const> storages) const {
  std::uint64_t sum = anchors_.firm_bytes();
  for (const Storage *storage : storages) {
    if (storage->size() > capacity_.largest) return false;
    if (storage->anchoring(device_) != Anchoring::Firm) sum += storage->size();
  }
  return sum <= capacity_.total;
}

void Residency::evict(Storage &storage) {
  const std::uint64_t size = storage.window(device_).size();
  if (storage.anchoring(device_) && !std::exchange(warned_of_anchors_, true))
    warn(fmt::format("{} is short of memory, so buffers of kernels that were not analysed move; "
                     "an address that such a kernel has stored becomes invalid",
                     device_.label()));
  storage.evict(device_);
  used_ -= size;
  residents_.erase(&storage);
}

Storage *Residency::next_victim(std::uint64_t turn) {
  const auto describe = [&](Storage *storage) {
    return Victim{storage->anchoring(device_), storage->last_admitted(device_), storage};
  };
  for (bool listed_anew = false;; listed_anew = true) {
    for (; !victims_.empty(); victims_.pop_back())
      if (Storage *storage = std::get<Storage *>(victims_.back());
          residents_.contains(storage) && describe(storage) == victims_.back())
        return storage;
    if (listed_anew) return nullptr;
    for (Storage *storage : residents_)
      if (storage->anchoring(device_) != Anchoring::Firm && storage->last_admitted(device_) != turn)
        victims_.push_back(describe(storage));
    std::ranges::sort(victims_, std::greater{});
  }
}

void Residency::admit(std::span<Storage *const> storages, std::span<const Range> windows) {
  const auto wanted = [&](std::size_t s) {
    return windows.empty() ? Range{0, storages[s]->size()} : windows[s];
  };
  const auto covered = [&](std::size_t s) { return storages[s]->addressable(device_, wanted(s)); };
  bool present = true;
  for (std::size_t s = 0; s < storages.size(); ++s) {
    storages[s]->last_admitted(device_) = clock_;
    present = present && covered(s);
  }
  const std::uint64_t turn = clock_++;
  if (present) return;

  std::unique_lock lock(mutex_);
  std::uint64_t needed = 0;
  for (std::size_t s = 0; s < storages.size(); ++s) {
    if (covered(s)) continue;
    Storage &storage = *storages[s];
    if (storage.window(device_).size() >= wanted(s).size() &&
        storage.memory(device_) != MemoryId::Host) {
      storage.slide(device_, wanted(s).begin);
    } else {
      evict(storage);
      needed += wanted(s).size();
    }
  }
  while (used_ + *lent_ + needed > capacity_.total) {
    Storage *const victim = next_victim(turn);
    if (victim == nullptr) break;
    evict(*victim);
  }
  // Some of this launch's own storages may have larger windows than it needs.
  for (std::size_t s = 0; s < storages.size() && used_ + needed > capacity_.total; ++s) {
    if (!covered(s) || storages[s]->window(device_).size() == wanted(s).size() ||
        storages[s]->anchoring(device_) == Anchoring::Firm)
      continue;
    evict(*storages[s]);
    needed += wanted(s).size();
  }
  if (used_ + needed > capacity_.total)
    throw Error(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                fmt::format("the launch needs {} bytes on {}, which has {}{}", used_ + needed,
                            device_.label(), capacity_.total,
                            anchors_.any_firm()
                                ? "; buffers whose addresses a kernel has stored must stay there"
                                : ""));
  // A borrower destroys its storages before it gives the room back.
  lock.unlock();
  for (std::uint64_t lent = *lent_; used_ + lent + needed > capacity_.total; lent = *lent_)
    lent_->wait(lent);
  lock.lock();
  for (std::size_t s = 0; s < storages.size(); ++s) {
    if (covered(s)) continue;
    storages[s]->allocate(device_, wanted(s));
    used_ += wanted(s).size();
    residents_.insert(storages[s]);
  }
}

std::shared_ptr<void> Residency::lend(std::uint64_t size) {
  *lent_ += size;
  return {nullptr, [lent = lent_, size](void *) {
            *lent -= size;
            lent->notify_all();
          }};
}

void Residency::forget(Storage &storage) {
  const std::lock_guard lock(mutex_);
  if (residents_.erase(&storage) != 0) used_ -= storage.window(device_).size();
}

} // namespace clcl::exec
