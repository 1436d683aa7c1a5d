#include "exec/memory/residency.hpp"

#include "exec/memory/storage.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

namespace clcl::exec {

namespace {

constexpr std::size_t most_spares = 256;
/// Spares may have this part of the capacity, and this many bytes.
constexpr std::uint64_t spare_share = 16, most_spare_bytes = 1 << 30;

} // namespace

Residency::Residency(Device &device, std::optional<std::uint64_t> limit)
    : device_(device), anchors_(device) {
  const DeviceInfo &info = device.info();
  // A driver needs some of its memory for itself. Working in place allocates nothing.
  const std::uint64_t own = device.in_place() ? UINT64_MAX / 2 : info.memory - info.memory / 16;
  capacity_ = {std::min(own, limit.value_or(own)), info.largest_allocation, info.alignment};
}

bool Residency::has_room(std::span<Storage *const> storages) const {
  std::uint64_t needed = 0;
  for (const Storage *storage : storages) {
    if (storage->addressable(device_, {0, storage->size()})) continue;
    if (!storage->window(device_).empty() || storage->size() > capacity_.largest) return false;
    needed += storage->size();
  }
  return used_ + needed <= capacity_.total;
}

bool Residency::holds(std::span<Storage *const> storages) const {
  std::uint64_t sum = anchors_.firm_bytes();
  for (const Storage *storage : storages) {
    if (storage->size() > capacity_.largest) return false;
    if (storage->anchoring(device_) != Anchoring::Firm) sum += storage->size();
  }
  return sum <= capacity_.total;
}

void Residency::evict(Lock &lock, Storage &storage) {
  const Storage::Hold hold(storage);
  const std::uint64_t size = storage.window(device_).size();
  if (storage.anchoring(device_) && !std::exchange(warned_of_anchors_, true))
    warn(fmt::format("{} is short of memory, so buffers of kernels that were not analysed move; "
                     "an address that such a kernel has stored becomes invalid",
                     device_.label()));
  Allocation freed = storage.evict(lock, device_);
  release(storage, size, freed);
}

Storage *Residency::next_victim(std::uint64_t turn) {
  const auto describe = [&](Storage *storage) ENGINE_LOCKED {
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

void Residency::admit(Lock &lock, std::span<Storage *const> storages,
                      std::span<const Range> windows) {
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

  std::uint64_t needed = 0;
  for (std::size_t s = 0; s < storages.size(); ++s) {
    if (covered(s)) continue;
    Storage &storage = *storages[s];
    if (storage.window(device_).size() >= wanted(s).size() &&
        storage.memory(device_) != MemoryId::Host) {
      storage.slide(lock, device_, wanted(s).begin);
    } else {
      evict(lock, storage);
      needed += wanted(s).size();
    }
  }
  while (used_ + needed > capacity_.total) {
    Storage *const victim = next_victim(turn);
    if (victim == nullptr) break;
    evict(lock, *victim);
  }
  // Some of this launch's own storages may have larger windows than it needs.
  for (std::size_t s = 0; s < storages.size() && used_ + needed > capacity_.total; ++s) {
    if (!covered(s) || storages[s]->window(device_).size() == wanted(s).size() ||
        storages[s]->anchoring(device_) == Anchoring::Firm)
      continue;
    evict(lock, *storages[s]);
    needed += wanted(s).size();
  }
  if (used_ + needed > capacity_.total)
    throw Error(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                fmt::format("the launch needs {} bytes on {}, which has {}{}", used_ + needed,
                            device_.label(), capacity_.total,
                            anchors_.any_firm()
                                ? "; buffers whose addresses a kernel has stored must stay there"
                                : ""));
  for (std::size_t s = 0; s < storages.size(); ++s)
    if (!covered(s)) allocate(*storages[s], wanted(s));
}

void Residency::allocate(Storage &storage, Range window) {
  const auto spare = std::ranges::find_if(spares_, [&](const auto &one) {
    const auto &image = one.second.image;
    return one.first == window.size() &&
           (image && storage.image() ? *image == *storage.image() : image == storage.image());
  });
  if (spare != spares_.end() && window.size() == storage.size() &&
      storage.memory(device_) != MemoryId::Host) {
    storage.adopt(device_, std::move(spare->second), window);
    spare_bytes_ -= spare->first;
    spares_.erase(spare);
  } else {
    trim_spares(capacity_.total - used_ - window.size());
    storage.allocate(device_, window);
  }
  used_ += window.size();
  residents_.insert(&storage);
}

void Residency::release(Storage &storage, std::uint64_t size, Allocation &allocation) {
  if (residents_.erase(&storage) == 0) return;
  used_ -= size;
  const std::uint64_t budget = std::min(capacity_.total / spare_share, most_spare_bytes);
  if (size > budget || size != storage.size() || storage.memory(device_) == MemoryId::Host) return;
  spares_.emplace_front(size, std::move(allocation));
  spare_bytes_ += size;
  trim_spares(budget);
}

void Residency::trim_spares(std::uint64_t bytes) {
  for (; spare_bytes_ > bytes || spares_.size() > most_spares; spares_.pop_back())
    spare_bytes_ -= spares_.back().first;
}

} // namespace clcl::exec
