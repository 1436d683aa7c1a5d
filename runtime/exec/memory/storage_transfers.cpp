// The half of `Storage` that moves bytes between its copies.
#include "exec/memory/storage.hpp"

#include <algorithm>
#include <cassert>

namespace clcl::exec {

Storage::Arrival::Arrival(Storage &storage, MemoryId target, const Region &bytes)
    : memory(target), region(bytes), storage_(storage) {
  storage.arrivals_.push_back(this);
}

Storage::Arrival::~Arrival() {
  std::erase(storage_.arrivals_, this);
  storage_.memories_->monitor()->changed.notify_all();
}

Region Storage::missing(Lock &lock, MemoryId memory, const Region &region) const {
  Region lacking;
  memories_->monitor()->changed.wait(lock, [&]() ENGINE_LOCKED {
    lacking = region - directory_.valid(memory);
    return std::ranges::none_of(arrivals_, [&](const Arrival *arrival) {
      return arrival->memory == memory && arrival->region.intersects(lacking);
    });
  });
  return lacking;
}

void Storage::gather(Lock &lock, const Region &region) {
  if (directory_.valid(MemoryId::Host).contains(region)) return;
  await_in_place(lock, region.hull(), true);
  Region lacking = missing(lock, MemoryId::Host, region);
  const Arrival arrival(*this, MemoryId::Host, lacking);
  std::optional<Error> failure;
  for (std::size_t i = 0; i < copies_.size() && !lacking.empty(); ++i) {
    const Region part = lacking & directory_.valid(plan::memory_of(i));
    if (part.empty()) continue;
    try {
      download(lock, memories_->device(i).lane(), part);
      copied(MemoryId::Host, part);
      lacking -= part;
    } catch (const Error &error) {
      failure = error;
    }
  }
  if (lacking.empty()) return;
  if (failure) throw DataError(failure->code(), failure->what());
  throw DataError(CL_OUT_OF_RESOURCES, "a buffer's contents were lost when a command failed");
}

bool Storage::supplies_at_once(const Device &device, const Region &region) const {
  const Region lacking = region - directory_.valid(memory(device));
  const Link &link = memories_->link(device.index());
  return lacking.empty() ||
         (arrivals_.empty() && directory_.valid(MemoryId::Host).contains(lacking) &&
          (link.uploads_at_once(lacking.size()) || link.is_pinned(host_.get())) &&
          !pending_in_place(lacking.hull(), false).blocks());
}

void Storage::supply(Lock &lock, Lane &lane, const Region &region) {
  Device &device = lane.device();
  const MemoryId target = memory(device);
  if (directory_.valid(target).contains(region)) return;
  gather(lock, region - directory_.valid(target));
  if (target == MemoryId::Host) return;
  await_in_place(lock, region.hull(), false);
  const Region lacking = missing(lock, target, region);
  if (lacking.empty()) return;
  assert(addressable(device, lacking.hull()));
  const Arrival arrival(*this, target, lacking);
  note_transfer(lock, device, false, lacking.size());
  const Fence after = pending(device, lacking.hull(), true);
  const DeviceBuffer to = buffer(device);
  const std::byte *const host = allocated_host();
  Link &link = memories_->link(device.index());
  const bool lends = link.is_pinned(host);
  for (const Stripes &where : lacking.stripes()) {
    Completion completion;
    {
      const Unlocked unlocked(lock);
      const Source from{host + where.offset, where.pitch};
      completion = lends ? link.start_upload(lane, to.buffer, to.locate(where), from, after, {})
                         : link.upload(lane, to.buffer, to.locate(where), from, after);
    }
    used(device, completion, {where.offset, where.end()}, true);
    if (lends) uploads_.add(completion, {where.offset, where.end()}, false);
  }
  copied(target, lacking);
}

void Storage::download(Lock &lock, Lane &lane, const Region &region) {
  if (region.empty()) return;
  const Device &device = lane.device();
  std::byte *const host = allocated_host();
  note_transfer(lock, device, true, region.size());
  const Fence after = pending(device, region.hull(), false);
  const DeviceBuffer from = buffer(device);
  const Unlocked unlocked(lock);
  for (const Stripes &where : region.stripes())
    memories_->link(device.index())
        .download(lane, from.buffer, from.locate(where), {host + where.offset, where.pitch}, after);
}

bool Storage::downloads_at_once(const Device &device, const Region &region) {
  const Link &link = memories_->link(device.index());
  return link.staging() != nullptr &&
         (size_ < least_bytes_to_pin || link.is_pinned(allocated_host())) &&
         !pending_in_place(region.hull(), true).blocks();
}

void Storage::start_download(Lock &lock, Lane &lane, const Region &region, Fence &fence) {
  std::byte *const host = allocated_host();
  const DeviceBuffer from = buffer(lane.device());
  Link &link = memories_->link(lane.device().index());
  const Unlocked unlocked(lock);
  for (const Stripes &where : region.stripes())
    fence.add(link.start_download(lane, from.buffer, from.locate(where),
                                  {host + where.offset, where.pitch}, fence, {}));
}

bool Storage::direct(const Device &device) const {
  const Staging *staging = memories_->link(device.index()).staging();
  if (staging == nullptr || !host_ || size_ < least_bytes_to_pin) return false;
  const Copy &copy = copies_[device.index()];
  return staging->is_pinned(host_.get()) ||
         (staging->pins_in_place() && !copy.pin && std::ranges::max(copy.moved) >= size_);
}

void Storage::note_transfer(Lock &lock, const Device &device, bool down, std::uint64_t bytes) {
  Staging *staging = memories_->link(device.index()).staging();
  if (staging == nullptr || size_ < least_bytes_to_pin) return;
  Copy &copy = copies_[device.index()];
  // Staging while another thread pins would only take longer.
  memories_->monitor()->changed.wait(lock, [&] { return !copy.pinning; });
  // Pinned pages cannot be swapped, so data larger than the device stays as it is.
  const bool pins = !copy.pin && copy.moved[down] >= size_ && copy.window.size() == size_;
  copy.moved[down] += bytes;
  if (!pins) return;
  copy.pin.emplace();
  copy.pinning = true;
  const auto release = [this](Copy *pinned) {
    pinned->pinning = false;
    memories_->monitor()->changed.notify_all();
  };
  const std::unique_ptr<Copy, decltype(release)> releaser(&copy, release);
  std::shared_ptr<void> pin;
  {
    const Unlocked unlocked(lock);
    pin = staging->pin_in_place(host_.get(), size_);
  }
  copy.pin = std::move(pin);
}

} // namespace clcl::exec
