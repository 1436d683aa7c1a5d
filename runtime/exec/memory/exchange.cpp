#include "exec/memory/exchange.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace clcl::exec {
namespace {

/// Pinned pages cannot be swapped, so what a device lacks of a storage beyond this goes through the
/// host copy.
constexpr std::uint64_t most_relayed_bytes = 256 << 20;
constexpr std::uint64_t most_quick_bytes = 1 << 20;

} // namespace

Region Exchange::add(Storage &storage, Device &device, const Region &need) {
  Memories &memories = *storage.memories();
  const plan::Directory &directory = storage.directory();
  const MemoryId target = storage.memory(device);
  if (!memories.link(device.index()).relays() || directory.valid(target).contains(need) ||
      storage.awaits_arrivals())
    return {};
  const Region region = need - directory.valid(target) - directory.valid(MemoryId::Host);
  Region held;
  for (const auto &[source, part] : directory.sources(region))
    if (const std::size_t index = plan::device_of(source);
        memories.link(index).relays() && !memories.device(index).failed())
      held |= part;
  if (held.empty()) return {};

  const std::size_t index = std::ranges::find(relays_, &storage, &Relay::storage) - relays_.begin();
  auto delivery = std::ranges::find_if(deliveries_, [&](const Delivery &one) {
    return one.relay == index && one.device == &device;
  });
  const bool first = delivery == deliveries_.end();
  if ((first ? held : delivery->region | held).coarse().size() > most_relayed_bytes) return {};
  if (index == relays_.size()) relays_.push_back({&storage});
  relays_[index].region |= held;
  if (first) {
    delivery = deliveries_.emplace(delivery);
    delivery->relay = index;
    delivery->device = &device;
  }
  delivery->region |= held;
  return held;
}

bool Exchange::is_quick() const {
  std::uint64_t bytes = 0;
  for (const auto &[storage, region, blocks] : relays_) {
    bytes += region.size();
    for (const auto &[source, part] : storage->directory().sources(region))
      if (storage->pending(storage->memories()->device(plan::device_of(source)), part.hull(), false)
              .blocks())
        return false;
  }
  return bytes <= most_quick_bytes;
}

const Exchange::Block &Exchange::Relay::block_of(const Stripes &where) const {
  const Block &block = *std::ranges::upper_bound(blocks, where.offset, {},
                                                 [](const Block &one) { return one.range.end; });
  assert(block.range.begin <= where.offset && where.end() <= block.range.end);
  return block;
}

void Exchange::announce() {
  for (Delivery &one : deliveries_)
    one.arrival.emplace(*relays_[one.relay].storage, plan::memory_of(one.device->index()),
                        one.region);
}

void Exchange::start(Lock &lock) {
  if (empty()) return;
  for (Relay &relay : relays_) {
    try {
      download(lock, relay);
    } catch (const Error &) {
      relay.blocks.clear();
    }
  }
  const Unlocked unlocked(lock);
  downloads_.flush();
}

void Exchange::download(Lock &lock, Relay &relay) {
  Storage &storage = *relay.storage;
  Memories &memories = *storage.memories();
  const auto sources = storage.directory().sources(relay.region);
  // Each transfer lies in one block, with the gaps between its rows.
  Region spans;
  std::uint64_t found = 0;
  for (const auto &[source, part] : sources) {
    // Another thread may have brought some of the bytes to the host meanwhile.
    if (source == MemoryId::Host || !memories.link(plan::device_of(source)).relays()) return;
    spans |= part.coarse();
    found += part.size();
  }
  if (found == 0 || found != relay.region.size()) return;
  for (const Delivery &delivery : deliveries_)
    if (&relays_[delivery.relay] == &relay) spans |= delivery.region.coarse();
  {
    const Unlocked unlocked(lock);
    for (const Stripes &run : spans.stripes())
      relay.blocks.push_back(
          {{run.offset, run.end()},
           memories.link(plan::device_of(sources[0].memory)).pinned_scratch(run.length)});
  }
  for (const auto &[source, part] : sources) {
    Device &device = memories.device(plan::device_of(source));
    Link &link = memories.link(device.index());
    const Fence after = storage.pending(device, part.hull(), false);
    const DeviceBuffer from = storage.buffer(device);
    for (const Stripes &where : part.stripes()) {
      Completion completion;
      {
        const Unlocked unlocked(lock);
        const auto &[range, bytes] = relay.block_of(where);
        completion = link.start_direct_download(
            device.download_lane(), from.buffer, from.locate(where),
            {bytes.get() + (where.offset - range.begin), where.pitch}, after, {.keep = bytes});
      }
      storage.used(device, completion, {where.offset, where.end()}, false);
      downloads_.add(completion);
    }
  }
}

void Exchange::deliver(Lock &lock, Lane &lane) {
  Device &device = lane.device();
  try {
    std::exchange(downloads_, {}).wait(lock);
  } catch (const Error &) {
    for (Relay &relay : relays_) relay.blocks.clear();
  }
  for (Delivery &delivery : deliveries_) {
    if (delivery.device != &device) continue;
    const Relay &relay = relays_[delivery.relay];
    Storage &storage = *relay.storage;
    try {
      if (!relay.blocks.empty()) {
        const Fence after = storage.pending(device, delivery.region.hull(), true);
        const DeviceBuffer to = storage.buffer(device);
        for (const Stripes &where : delivery.region.stripes()) {
          const auto &[range, bytes] = relay.block_of(where);
          Completion completion;
          {
            const Unlocked unlocked(lock);
            completion =
                storage.memories()
                    ->link(device.index())
                    .start_upload(lane, to.buffer, to.locate(where),
                                  {bytes.get() + (where.offset - range.begin), where.pitch}, after,
                                  {.keep = bytes});
          }
          storage.used(device, completion, {where.offset, where.end()}, true);
        }
        storage.copied(storage.memory(device), delivery.region);
      }
    } catch (const Error &) {
      // The bytes are still missing.
    }
    delivery.arrival.reset();
  }
}

} // namespace clcl::exec
