#include "exec/memory/appending.hpp"

#include <algorithm>
#include <cstring>

namespace clcl::exec {

Appending::Appending(Lock &lock, const plan::Plan &plan, std::span<Storage *const> storages)
    : plan_(plan), storages_(storages) {
  for (const plan::List &list : plan.lists) {
    Storage &storage = *storages[list.counter.storage];
    const Range bytes{list.counter.rows.offset, list.counter.rows.end()};
    storage.gather(lock, bytes);
    storage.await_in_place(lock, bytes, false);
    std::memcpy(&starts_.emplace_back(), storage.allocated_host() + bytes.begin, bytes.size());
  }
}

const char *Appending::obstacle(std::span<Device *const> devices) const {
  for (std::size_t i = 0; i < starts_.size(); ++i) {
    const plan::List &list = plan_.lists[i];
    const auto in_place = [&](const plan::List::Part &part, const Device *device) {
      return storages_[part.storage]->memory(*device) == MemoryId::Host;
    };
    bool within = false;
    for (const plan::List::Part &column : list.columns) {
      within = within || starts_[i] <= column.rows.count;
      for (const Device *device : devices)
        if (in_place(column, device) != in_place(list.counter, device))
          return "a device shares only part of a list with the host";
    }
    if (!within) return "a list's counter stands outside the list";
  }
  return nullptr;
}

void Appending::fetch(Lock &lock, Device &device, std::uint32_t storage, Range range,
                      void *to) const {
  const Storage &source = *storages_[storage];
  const DeviceBuffer from = source.buffer(device);
  const Fence after = source.pending(device, range, false);
  const Unlocked unlocked(lock);
  source.memories()
      ->link(device.index())
      .download(device.lane(), from.buffer, from.locate({range.begin, range.size(), range.size()}),
                {static_cast<std::byte *>(to)}, after);
}

void Appending::merge(Lock &lock, std::span<Device *const> devices) const {
  const Time begin = now();
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < starts_.size(); ++i) {
    const auto &[counter, columns] = plan_.lists[i];
    Storage &holder = *storages_[counter.storage];
    std::byte *const length = holder.allocated_host() + counter.rows.offset;
    std::uint64_t total = 0;
    std::memcpy(&total, length, counter.rows.length);
    for (Device *device : devices) {
      if (holder.memory(*device) == MemoryId::Host) continue;
      std::uint64_t own = 0;
      fetch(lock, *device, counter.storage, {counter.rows.offset, counter.rows.end()}, &own);
      const std::uint64_t added = own - starts_[i];
      for (const auto &[storage, rows] : columns) {
        const Stripes entries{rows.offset + starts_[i] * rows.pitch, rows.length, rows.pitch,
                              std::min(added, rows.count - std::min(rows.count, total))};
        if (entries.count == 0) continue;
        const std::shared_ptr<std::byte> scratch = reuse_host(entries.end() - entries.offset);
        fetch(lock, *device, storage, {entries.offset, entries.end()}, scratch.get());
        std::byte *const to =
            storages_[storage]->allocated_host() + rows.offset + total * rows.pitch;
        const Unlocked unlocked(lock);
        for (const Stripes &part : Region(entries).stripes())
          copy_in_parallel({to + (part.offset - entries.offset), part.pitch},
                           {scratch.get() + (part.offset - entries.offset), part.pitch}, part);
        bytes += entries.size();
      }
      total += added;
    }
    std::memcpy(length, &total, counter.rows.length);
  }
  for (std::size_t s = 0; s < storages_.size(); ++s)
    if (plan_.merges[s].strategy == plan::MergeStrategy::Append)
      storages_[s]->written(MemoryId::Host, plan_.merges[s].contested);
  storages_[0]->memories()->recorder().add({Activity::Kind::Merge,
                                            traits_of(plan::MergeStrategy::Append).name,
                                            std::nullopt,
                                            {begin, now()},
                                            bytes});
}

} // namespace clcl::exec
