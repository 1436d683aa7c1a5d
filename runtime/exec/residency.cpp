#include "exec/residency.hpp"

#include "exec/storage.hpp"

#include <algorithm>

namespace clcl::exec {

bool Residency::holds(std::span<Storage *const> storages) const {
  std::uint64_t sum = 0;
  for (const Storage *storage : storages) {
    if (storage->size() > capacity_.largest) return false;
    sum += storage->size();
  }
  return sum <= capacity_.total;
}

void Residency::evict(Storage &storage) {
  const std::uint64_t size = storage.window(device_).size();
  storage.evict(device_);
  used_ -= size;
  residents_.erase(&storage);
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

  const std::lock_guard lock(mutex_);
  std::uint64_t needed = 0;
  for (std::size_t s = 0; s < storages.size(); ++s) {
    if (covered(s)) continue;
    evict(*storages[s]);
    needed += wanted(s).size();
  }
  while (used_ + needed > capacity_.total && !residents_.empty()) {
    Storage &oldest = **std::ranges::min_element(
        residents_, {}, [&](Storage *storage) { return storage->last_admitted(device_); });
    if (oldest.last_admitted(device_) == turn) break;
    evict(oldest);
  }
  // Only this launch's own storages are left, some with larger windows than it needs.
  for (std::size_t s = 0; s < storages.size() && used_ + needed > capacity_.total; ++s) {
    if (!covered(s) || storages[s]->window(device_) == wanted(s)) continue;
    evict(*storages[s]);
    needed += wanted(s).size();
  }
  for (std::size_t s = 0; s < storages.size(); ++s) {
    if (covered(s)) continue;
    storages[s]->allocate(device_, wanted(s));
    used_ += wanted(s).size();
    residents_.insert(storages[s]);
  }
}

void Residency::forget(Storage &storage) {
  const std::lock_guard lock(mutex_);
  if (residents_.erase(&storage) != 0) used_ -= storage.window(device_).size();
}

} // namespace clcl::exec
