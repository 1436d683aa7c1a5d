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

Storage::Storage(std::shared_ptr<Memories> memories, std::uint64_t size, void *external)
    : size_(size), memories_(std::move(memories)), serial_(next_serial()),
      directory_(size, memories_->size()), external_(external != nullptr),
      copies_(memories_->size()) {
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const Device &device = memories_->device(i);
    const std::uint64_t largest = device.info().largest_allocation;
    if (device.in_place() && size <= largest &&
        widened(size, static_cast<std::byte *>(external)) > largest)
      shared_ = false;
  }
  if (!external_) return;
  host_.reset(static_cast<std::byte *>(external), [](std::byte *) {});
  written(MemoryId::Host, Range{0, size});
  history.read_in_place = true;
}

Storage::~Storage() {
  if (orphaned_) memories_->orphaned_bytes -= size_;
  // Kernels may still use the host copy, and the drivers may not be callable.
  if (memories_->birthplace().abandoned()) {
    keep_for_good(memories_);
    keep_for_good(host_);
    keep_for_good(std::make_shared<std::vector<Copy>>(std::move(copies_)));
    return;
  }
  Lock lock(memories_->mutex());
  memories_->monitor()->changed.wait(lock, [&]() ENGINE_LOCKED { return holds_ == 0; });
  drop_anchor();
  const Fence kernels = kernels_in_place({0, size_}, true, nullptr);
  Fence uploads;
  uploads_.collect({0, size_}, true, uploads);
  for (std::size_t i = 0; i < copies_.size(); ++i)
    memories_->residency(i).release(*this, copies_[i].window.size(), copies_[i].allocation);
  lock.unlock();
  uploads.wait_ignoring_errors();
  if (external_)
    kernels.wait_ignoring_errors();
  else
    kernels.for_each([&](Lane &lane, Sequence) { lane.keep_until_idle(host_); });
}

Storage::Hold::~Hold() {
  if (--storage_.holds_ == 0) storage_.memories_->monitor()->changed.notify_all();
}

std::shared_ptr<Storage> Storage::blank_twin() const {
  auto twin = std::make_shared<Storage>(memories_, size_);
  if (image_) twin->hold_as(image_);
  return twin;
}

plan::StorageState Storage::state() const {
  plan::StorageState state{&directory_, 0, history.returns()};
  for (std::size_t i = 0; i < copies_.size(); ++i)
    if (memory(memories_->device(i)) == MemoryId::Host)
      state.in_place |= plan::only(i);
    else if (direct(memories_->device(i)))
      state.direct |= plan::only(i);
  return state;
}

void Storage::return_host_copy(Lock &lock) {
  await_in_place(lock, {0, size_}, true);
  for (Copy &copy : copies_) copy.pin.reset();
}

void Storage::never_pin() {
  for (Copy &copy : copies_) copy.pin.emplace();
}

bool Storage::aligned(std::uint64_t alignment) const {
  return !external_ || !shared_ || reinterpret_cast<std::uintptr_t>(host_.get()) % alignment == 0;
}

void Storage::require_alignment(Lock &lock, std::uint64_t alignment) {
  if (aligned(alignment)) return;
  await_in_place(lock, {0, size_}, true);
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    if (memory(memories_->device(i)) != MemoryId::Host) continue;
    memories_->residency(i).release(*this, copies_[i].window.size(), copies_[i].allocation);
    evict(lock, memories_->device(i));
  }
  shared_ = false;
}

std::byte *Storage::allocated_host(bool may_hold_anything) {
  if (host_) return host_.get();
  if (Staging *staging = memories_->link(memories_->primary().index()).staging();
      pinned_ && staging != nullptr)
    host_ = staging->pin(size_);
  else
    host_ = may_hold_anything || directory_.undefined().empty() ? reuse_host(size_)
                                                                : allocate_host(size_);
  return host_.get();
}

void Storage::used(const Device &device, Completion completion, Range range, bool writes) {
  streak_ = {};
  copies_[device.index()].allocation.uses.add(completion, range, writes);
  if (!anchored_on(device)) stray();
}

void Storage::launched_anew(Completion completion, Range range, bool writes, bool follows) {
  const Lane &lane = *completion.lane;
  const Device &device = lane.device();
  const bool repeated_other = repeats(lane, range, !writes, follows);
  used(device, completion, range, writes);
  if (writes) written(memory(device), range);
  history.note_launch(device.index());
  if (range.size() != size_ || buffer(device).origin != 0 || !arrivals_.empty() ||
      (follows ? !anchored_on(device) : anchor_ != nullptr))
    return;
  streak_ = {&lane, {}, follows};
  Uses &uses = copies_[device.index()].allocation.uses;
  for (const bool kind : {false, true})
    if (kind == writes || repeated_other) streak_.last[kind ? 1 : 0] = uses.last(lane, kind);
}

Fence Storage::pending(const Device &device, Range range, bool writes, bool follows) const {
  Fence fence;
  copies_[device.index()].allocation.uses.collect(range, writes, fence);
  if (!follows && anchored_on(device)) fence.add(anchor_->followers());
  return fence;
}

Fence Storage::pending_in_place(Range range, bool writes, const Device *own) const {
  Fence fence = kernels_in_place(range, writes, own);
  uploads_.collect(range, writes, fence);
  return fence;
}

Fence Storage::kernels_in_place(Range range, bool writes, const Device *own) const {
  Fence fence;
  for (std::size_t i = 0; i < copies_.size(); ++i)
    if (const Device &device = memories_->device(i);
        &device != own && memory(device) == MemoryId::Host)
      fence.add(pending(device, range, writes));
  return fence;
}

void Storage::await_in_place(Lock &lock, Range range, bool writes, const Device *own) try {
  Fence uploads;
  uploads_.collect(range, writes, uploads);
  if (!uploads.reached()) {
    const Unlocked unlocked(lock);
    uploads.wait_ignoring_errors();
  }
  kernels_in_place(range, writes, own).wait(lock);
} catch (const Error &error) {
  bool lost = false;
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const Device &device = memories_->device(i);
    if (memory(device) != MemoryId::Host || !device.failed()) continue;
    if (anchored_on(device)) drop_anchor();
    streak_ = {};
    const Range spoiled = copies_[i].allocation.uses.forget_ended();
    lose(spoiled);
    lost = lost || !spoiled.empty();
  }
  // Another thread may have found the failure first.
  if (lost || !directory_.valid(MemoryId::Host).contains(range))
    throw DataError(error.code(), error.what());
}

void Storage::allocate(Device &device, Range window) {
  if (image_) return adopt(device, {image_->create_on(device), {}, image_}, window);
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
  cl_int status = CL_SUCCESS;
  Owned<cl_mem> buffer(device.cl().clCreateBuffer(device.context(), flags, size, start, &status));
  if (status != CL_SUCCESS)
    check(status, fmt::format("allocating {} bytes on {}", size, device.label()));
  adopt(device, {std::move(buffer)}, window);
  copies_[device.index()].buffer.origin -= std::int64_t(skew);
}

void Storage::adopt(Device &device, Allocation allocation, Range window) {
  Copy &copy = copies_[device.index()];
  streak_ = {};
  copy.allocation = std::move(allocation);
  copy.buffer = {
      {copy.allocation.buffer.get(), image_.get()}, std::int64_t(window.begin), next_serial()};
  copy.window = window;
}

void Storage::vacate(Lock &lock, Device &device) {
  Copy &copy = copies_[device.index()];
  if (anchored_on(device)) drop_anchor();
  pending(device, {0, size_}, true).wait(lock);
  if (const MemoryId own = memory(device); own != MemoryId::Host) {
    Region only_here = directory_.valid(own);
    for (std::size_t i = 0; i <= copies_.size(); ++i)
      if (const auto other = MemoryId(i); other != own) only_here -= directory_.valid(other);
    gather(lock, only_here);
    discard(own, copy.window);
  }
  streak_ = {};
  copy.views.clear();
}

void Storage::slide(Lock &lock, Device &device, std::uint64_t begin) {
  vacate(lock, device);
  Copy &copy = copies_[device.index()];
  copy.window = {begin, begin + copy.window.size()};
  copy.buffer.origin = std::int64_t(begin);
}

Allocation Storage::evict(Lock &lock, Device &device) {
  Copy &copy = copies_[device.index()];
  if (!copy.allocation.buffer) return {};
  vacate(lock, device);
  copy.buffer = {};
  copy.window = {};
  return std::exchange(copy.allocation, {});
}

DeviceBuffer Storage::view(Device &device, Range range) {
  const DeviceBuffer &whole = buffer(device);
  if (range.size() == size_ && whole.origin == 0) return whole;
  auto &views = copies_[device.index()].views;
  const std::tuple key(range.begin, range.end, nullptr);
  if (const auto known = views.find(key); known != views.end()) return known->second;
  if (views.size() >= most_views) views.clear();
  const cl_buffer_region region{range.begin - whole.origin, range.size()};
  const std::shared_ptr<_cl_mem> view =
      create("creating a sub-buffer on " + device.label(), device.cl().clCreateSubBuffer,
             whole.buffer.handle, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
  return views[key] = {{view.get()}, std::int64_t(range.begin), next_serial(), view};
}

DeviceBuffer Storage::view_as(Device &device, Range range,
                              const std::shared_ptr<const Image> &image) {
  auto &views = copies_[device.index()].views;
  const std::tuple key(range.begin, range.end, image.get());
  if (const auto known = views.find(key); known != views.end()) return known->second;
  struct Parts {
    std::shared_ptr<const Image> image; ///< No other may get its address while that is a key.
    DeviceBuffer bytes;
    Owned<cl_mem> object = {};
  };
  const bool at_start = std::int64_t(range.begin) == buffer(device).origin;
  const auto parts =
      std::make_shared<Parts>(Parts{image, at_start ? buffer(device) : view(device, range)});
  parts->object = image->create_on(device, parts->bytes.buffer.handle);
  if (views.size() >= most_views) views.clear();
  return views[key] = {{parts->object.get()}, std::int64_t(range.begin), next_serial(), parts};
}

void Storage::anchor(const Device &device, Anchoring anchoring) {
  if (anchor_ != nullptr && anchoring_ == Anchoring::Firm) return;
  if (anchored_on(device) && anchoring == anchoring_) return;
  drop_anchor();
  streak_ = {};
  anchor_ = &memories_->anchors(device.index());
  anchoring_ = anchoring;
  anchor_->add(*this, anchoring);
  stray();
}

void Storage::drop_anchor() {
  if (anchor_ == nullptr) return;
  anchor_->remove(*this, anchoring_);
  const Anchors &former = *std::exchange(anchor_, nullptr);
  strayed_ = false;
  streak_ = {};
  former.followers().for_each([&](Lane &lane, Sequence sequence) ENGINE_LOCKED {
    used(former.device(), {&lane, sequence}, {0, size_}, true);
  });
}

void Storage::stray() {
  if (anchor_ != nullptr && !std::exchange(strayed_, true)) anchor_->note_stray(*this);
}

void Storage::stray_to(MemoryId other) {
  if (anchor_ != nullptr && other != memory(anchor_->device())) stray();
}

Region Storage::anchored_bytes() const {
  const Range allocated = window(anchor_->device());
  const Region all = Range{allocated.begin, std::min(allocated.end, size_)};
  return anchoring_ == Anchoring::Loose ? all - on_loan : all;
}

bool Storage::returns_at_once() const {
  const Device &device = anchor_->device();
  return supplies_at_once(device, anchored_bytes()) &&
         !pending_in_place({0, size_}, true, &device).blocks();
}

bool Storage::return_to_anchor(Lock &lock, Lane &lane) {
  Device &device = lane.device();
  const Region wanted = anchored_bytes();
  const bool waits = anchoring_ == Anchoring::Loose && !on_loan.empty();
  device.require_sound();
  if (memory(device) == MemoryId::Host) await_in_place(lock, {0, size_}, true, &device);
  supply(lock, lane, wanted);
  lane.follow(pending(device, {0, size_}, true, true));
  if (!directory_.owns(memory(device), wanted.hull())) written(memory(device), wanted);
  strayed_ = waits && anchor_ != nullptr;
  return !strayed_;
}

void Storage::copied(MemoryId memory, const Region &region) {
  streak_ = {};
  directory_.copied(memory, region);
  stray_to(memory);
}

void Storage::discard(MemoryId memory, const Region &region) {
  streak_ = {};
  directory_.discard(memory, region);
  stray();
}

void Storage::lose(const Region &region) {
  written(MemoryId::Host, region);
  discard(MemoryId::Host, region);
}

void Storage::written(MemoryId memory, const Region &region) {
  if (region.empty()) return;
  streak_ = {};
  contents_.clear();
  directory_.written(memory, region);
  stray_to(memory);
}

void Storage::written(MemoryId memory, Range range) {
  streak_ = {};
  if (!contents_.empty()) contents_.clear();
  if (!directory_.owns(memory, range)) directory_.written(memory, range);
  stray_to(memory);
}

} // namespace clcl::exec
