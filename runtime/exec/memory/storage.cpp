#include "exec/memory/storage.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

namespace clcl::exec {

namespace {

/// The drivers' sub-buffers that a copy keeps for reuse.
constexpr std::size_t most_views = 64;

// Drivers use host memory in place only if it is aligned, so a buffer over it is widened at both
// ends. That stays within its pages.

std::uint64_t skew_of(const std::byte *host) {
  return reinterpret_cast<std::uintptr_t>(host) % 128;
}

std::uint64_t widened(std::uint64_t size, const std::byte *host) {
  return plan::round_up(size + skew_of(host), 64);
}

} // namespace

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

Storage::Storage(std::shared_ptr<Engine> engine, std::uint64_t size, void *external)
    : engine_(std::move(engine)), size_(size), directory_(size, engine_->size()),
      external_(external != nullptr), copies_(engine_->size()) {
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const Device &device = engine_->device(i);
    const std::uint64_t largest = device.info().largest_allocation;
    if (device.in_place() && size <= largest &&
        widened(size, static_cast<std::byte *>(external)) > largest)
      shared_ = false;
  }
  if (!external_) return;
  host_.reset(static_cast<std::byte *>(external), [](std::byte *) {});
  written(MemoryId::Host, Range{0, size});
  habit.read_in_place = true;
}

Storage::~Storage() {
  // Kernels may still use the host copy, and the drivers may not be callable.
  if (engine_->abandoned()) {
    keep_for_good(engine_);
    keep_for_good(host_);
    keep_for_good(std::make_shared<std::vector<Copy>>(std::move(copies_)));
    return;
  }
  for (std::size_t i = 0; i < copies_.size(); ++i) engine_->residency(i).forget(*this);
  drop_anchor();
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    Device &device = engine_->device(i);
    if (memory(device) != MemoryId::Host) continue;
    if (external_)
      device.outlast(copies_[i].last_use);
    else
      device.keep_until(copies_[i].last_use, host_);
  }
}

bool Storage::aliases(const Storage &other) const {
  if (!external_ || !other.external_) return this == &other;
  const auto mine = reinterpret_cast<std::uintptr_t>(host_.get());
  const auto theirs = reinterpret_cast<std::uintptr_t>(other.host_.get());
  return mine < theirs + other.size_ && theirs < mine + size_;
}

void Storage::return_host_copy() {
  host();
  for (Copy &copy : copies_) copy.pin.reset();
}

void Storage::never_pin() {
  for (Copy &copy : copies_) copy.pin.emplace();
}

bool Storage::aligned(std::uint64_t alignment) const {
  return !external_ || !shared_ || reinterpret_cast<std::uintptr_t>(host_.get()) % alignment == 0;
}

void Storage::require_alignment(std::uint64_t alignment) {
  if (aligned(alignment)) return;
  host();
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    if (memory(engine_->device(i)) != MemoryId::Host) continue;
    engine_->residency(i).forget(*this);
    evict(engine_->device(i));
  }
  shared_ = false;
}

std::byte *Storage::allocated_host() {
  if (host_) return host_.get();
  if (Staging *staging = engine_->link(engine_->ranking()[0]).staging();
      pinned_ && staging != nullptr) {
    try {
      host_ = staging->pin(size_);
    } catch (const Error &) {
      // Ordinary memory is only slower.
    }
  }
  if (!host_) host_ = allocate_host(size_);
  return host_.get();
}

void Storage::await_in_place(Device &device) {
  Copy &copy = copies_[device.index()];
  if (memory(device) != MemoryId::Host || device.reached(pending(device, true))) return;
  try {
    device.wait(pending(device, true));
  } catch (const Error &error) {
    copy.last_write = pending(device, false);
    if (anchored_on(device)) drop_anchor();
    copy.last_use = 0;
    if (!device.spoiled(std::exchange(copy.last_write, 0))) return;
    lose(Range{0, size_});
    throw DataError(error.code(), error.what());
  }
}

std::byte *Storage::host() {
  for (std::size_t i = 0; i < copies_.size(); ++i) await_in_place(engine_->device(i));
  return allocated_host();
}

void Storage::await_others(const Device &device) {
  if (memory(device) != MemoryId::Host) return;
  for (std::size_t i = 0; i < copies_.size(); ++i)
    if (i != device.index()) await_in_place(engine_->device(i));
}

void Storage::allocate(Device &device, Range window) {
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  std::byte *start = nullptr;
  std::uint64_t skew = 0;
  std::uint64_t size = window.size();
  if (memory(device) == MemoryId::Host) {
    flags |= CL_MEM_USE_HOST_PTR;
    skew = skew_of(allocated_host());
    start = host_.get() + window.begin - skew;
    size = widened(size, host_.get());
  }
  Copy &copy = copies_[device.index()];
  copy.owner = create(fmt::format("allocating {} bytes on {}", size, device.label()),
                      device.cl().clCreateBuffer, device.context(), flags, size, start);
  copy.buffer = {copy.owner.get(), std::int64_t(window.begin - skew), next_serial()};
  copy.window = window;
}

void Storage::vacate(Device &device) {
  Copy &copy = copies_[device.index()];
  if (anchored_on(device)) drop_anchor();
  device.wait(copy.last_use);
  if (const MemoryId own = memory(device); own != MemoryId::Host) {
    Region only_here = directory_.valid(own);
    for (std::size_t i = 0; i <= copies_.size(); ++i)
      if (const auto other = MemoryId(i); other != own) only_here -= directory_.valid(other);
    gather(only_here);
    discard(own, copy.window);
  }
  copy.views.clear();
}

void Storage::slide(Device &device, std::uint64_t begin) {
  vacate(device);
  Copy &copy = copies_[device.index()];
  copy.window = {begin, begin + copy.window.size()};
  copy.buffer.origin = std::int64_t(begin);
}

void Storage::evict(Device &device) {
  Copy &copy = copies_[device.index()];
  if (!copy.owner) return;
  vacate(device);
  copy.owner.reset();
  copy.buffer = {};
  copy.window = {};
}

DeviceBuffer Storage::view(Device &device, Range range) {
  const DeviceBuffer &whole = buffer(device);
  if (range.size() == size_ && whole.origin == 0) return whole;
  auto &views = copies_[device.index()].views;
  const std::pair key(range.begin, range.end);
  if (const auto known = views.find(key); known != views.end()) return known->second;
  if (views.size() == most_views) views.clear();
  const cl_buffer_region region{range.begin - whole.origin, range.size()};
  const std::shared_ptr<_cl_mem> view =
      create("creating a sub-buffer on " + device.label(), device.cl().clCreateSubBuffer,
             whole.buffer, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  return views[key] = {view.get(), std::int64_t(range.begin), next_serial(), view};
}

void Storage::anchor(const Device &device, Anchoring anchoring) {
  if (anchor_ != nullptr && anchoring_ == Anchoring::Firm) return;
  if (anchored_on(device) && anchoring == anchoring_) return;
  drop_anchor();
  anchor_ = &engine_->anchors(device.index());
  anchoring_ = anchoring;
  anchor_->add(*this, anchoring);
  stray();
}

void Storage::drop_anchor() {
  if (anchor_ == nullptr) return;
  anchor_->remove(*this, anchoring_);
  const Anchors &former = *std::exchange(anchor_, nullptr);
  strayed_ = false;
  used(former.device(), former.last_follower());
  version_ += former.last_follower();
}

void Storage::stray() {
  if (anchor_ != nullptr && !std::exchange(strayed_, true)) anchor_->note_stray(*this);
}

void Storage::stray_to(MemoryId other) {
  if (anchor_ != nullptr && other != memory(anchor_->device())) stray();
}

bool Storage::return_to_anchor() {
  Device &device = anchor_->device();
  Region wanted = Range{window(device).begin, std::min(window(device).end, size_)};
  const bool waits = anchoring_ == Anchoring::Loose && !on_loan.empty();
  if (waits) wanted -= on_loan;
  device.require_sound();
  await_others(device);
  supply(device, wanted);
  if (!directory_.owns(memory(device), wanted.hull())) written(memory(device), wanted);
  strayed_ = waits && anchor_ != nullptr;
  return !strayed_;
}

void Storage::gather(const Region &region) {
  if (directory_.valid(MemoryId::Host).contains(region)) return;
  host();
  std::optional<Error> failure;
  Region missing = region - directory_.valid(MemoryId::Host);
  for (std::size_t i = 0; i < copies_.size() && !missing.empty(); ++i) {
    const Region part = missing & directory_.valid(plan::memory_of(i));
    if (part.empty()) continue;
    try {
      download(engine_->device(i), part);
      copied(MemoryId::Host, part);
      missing -= part;
    } catch (const Error &error) {
      failure = error;
    }
  }
  if (missing.empty()) return;
  if (failure) throw DataError(failure->code(), failure->what());
  throw DataError(CL_OUT_OF_RESOURCES, "a buffer's contents were lost when a command failed");
}

void Storage::supply(Device &device, const Region &region) {
  const MemoryId target = memory(device);
  if (directory_.valid(target).contains(region)) return;
  const Region missing = region - directory_.valid(target);
  gather(missing);
  if (target == MemoryId::Host) return;
  host();
  used(device, upload(device, missing));
  copied(target, missing);
}

Sequence Storage::upload(Device &device, const Stripes &where, Source from, Sequence after) {
  const DeviceBuffer &to = buffer(device);
  return engine_->link(device.index()).upload(to.buffer, to.locate(where), from, after);
}

void Storage::download(Device &device, const Stripes &where, Target to, Sequence after) {
  const DeviceBuffer &from = buffer(device);
  engine_->link(device.index()).download(from.buffer, from.locate(where), to, after);
}

bool Storage::direct(const Device &device) const {
  const Staging *staging = engine_->link(device.index()).staging();
  if (staging == nullptr || !host_ || size_ < least_bytes_to_pin) return false;
  const std::lock_guard lock(pin_mutex_);
  const Copy &copy = copies_[device.index()];
  return staging->is_pinned(host_.get()) ||
         (staging->pins_in_place() && !copy.pin && std::ranges::max(copy.moved) >= size_);
}

void Storage::note_transfer(const Device &device, bool down, std::uint64_t bytes) {
  Staging *staging = engine_->link(device.index()).staging();
  if (staging == nullptr || size_ < least_bytes_to_pin) return;
  const std::lock_guard lock(pin_mutex_);
  Copy &copy = copies_[device.index()];
  // Pinned pages cannot be swapped, so data larger than the device stays as it is.
  if (!copy.pin && bytes != 0 && copy.moved[down] >= size_ && copy.window.size() == size_)
    copy.pin = staging->pin_in_place(host_.get(), size_);
  copy.moved[down] += bytes;
}

Sequence Storage::upload(Device &device, const Region &region) {
  return upload(device, region, pending(device, true));
}

void Storage::download(Device &device, const Region &region) {
  download(device, region, pending(device, false));
}

Sequence Storage::upload(Device &device, const Region &region, Sequence after) {
  note_transfer(device, false, region.size());
  Sequence last = after;
  for (const Stripes &where : region.stripes())
    last = std::max(last, upload(device, where, {host_.get() + where.offset, where.pitch}, after));
  return last;
}

void Storage::download(Device &device, const Region &region, Sequence after) {
  note_transfer(device, true, region.size());
  for (const Stripes &where : region.stripes())
    download(device, where, {host_.get() + where.offset, where.pitch}, after);
}

void Storage::copied(MemoryId memory, const Region &region) {
  directory_.copied(memory, region);
  stray_to(memory);
}

void Storage::discard(MemoryId memory, const Region &region) {
  directory_.discard(memory, region);
  stray();
}

void Storage::lose(const Region &region) {
  written(MemoryId::Host, region);
  discard(MemoryId::Host, region);
}

void Storage::written(MemoryId memory, const Region &region) {
  if (region.empty()) return;
  directory_.written(memory, region);
  ++version_;
  stray_to(memory);
}

void Storage::written(MemoryId memory, Range range) {
  if (!directory_.owns(memory, range)) directory_.written(memory, range);
  ++version_;
  stray_to(memory);
}

} // namespace clcl::exec
