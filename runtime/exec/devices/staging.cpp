#include "exec/devices/staging.hpp"

#include <algorithm>
#include <utility>

namespace clcl::exec {
namespace {

constexpr unsigned most_channels = 12;
/// The released pinned memory that a device keeps for reuse.
constexpr std::uint64_t most_pooled_bytes = 512 << 20;
constexpr std::uint64_t largest_block = 4 << 20;
/// The driver takes transfers one at a time, at about 25 us each.
constexpr std::uint64_t smallest_block = 1 << 20;

/// A blocking write may return before the bytes have reached the device.
template <class Host>
cl_int move_and_finish(cl_command_queue queue, DriverMemory buffer, const Stripes &where,
                       Host host) {
  const cl_int status = enqueue_transfer(queue, buffer, CL_FALSE, where, host, nullptr);
  return status != CL_SUCCESS ? status : driver(queue).clFinish(queue);
}

} // namespace

Staging::Staging(const Device &device, std::uint64_t budget)
    : device_(device), budget_(budget), channels_(std::min(host_cores(), most_channels)),
      registers_(device.info().is_nvidia()), blocks_(std::min(budget / 2, most_pooled_bytes)) {}

std::shared_ptr<void> Staging::reserve(std::uint64_t size) const {
  static std::atomic<std::uint64_t> pinned = 0;
  const bool fits = (pinned += size) <= budget_;
  std::shared_ptr<void> share(&pinned, [size](void *) { pinned -= size; });
  return fits ? share : nullptr;
}

std::shared_ptr<std::byte> Staging::enlist(std::byte *start, std::uint64_t size,
                                           std::shared_ptr<void> owner) {
  const Lock lock(state_->mutex);
  state_->starts[start + size] = start;
  return {start, [state = state_, size, owner = std::move(owner)](std::byte *first) {
            const Lock lock(state->mutex);
            state->starts.erase(first + size);
          }};
}

std::shared_ptr<std::byte> Staging::map_pinned(std::uint64_t size) {
  // It may outlive this object, so it has a queue of its own to be unmapped with.
  struct Mapping {
    std::shared_ptr<void> share;
    Owned<cl_command_queue> queue;
    Owned<cl_mem> buffer;
    void *start = nullptr;

    ~Mapping() {
      if (start == nullptr) return;
      const cl_icd_dispatch &cl = driver(queue.get());
      cl.clEnqueueUnmapMemObject(queue.get(), buffer.get(), start, 0, nullptr, nullptr);
      cl.clFinish(queue.get());
    }
  };
  const auto mapping = std::make_shared<Mapping>(reserve(size));
  if (!mapping->share) return nullptr;
  const std::string what = "pinning host memory for " + device_.label();
  mapping->queue = device_.make_queue();
  mapping->buffer = create(what, device_.cl().clCreateBuffer, device_.context(),
                           CL_MEM_ALLOC_HOST_PTR, size, nullptr);
  cl_int status = CL_SUCCESS;
  mapping->start = device_.cl().clEnqueueMapBuffer(mapping->queue.get(), mapping->buffer.get(),
                                                   CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
                                                   nullptr, nullptr, &status);
  check(status, what);
  return enlist(static_cast<std::byte *>(mapping->start), size, mapping);
}

std::shared_ptr<std::byte> Staging::pin(std::uint64_t size) try {
  // NVIDIA's driver takes 0.6 ms to allocate a MiB of pinned memory, and 0.04 ms to pin huge pages.
  if (registers_ && size >= least_bytes_to_pin) {
    const std::shared_ptr<std::byte> memory = allocate_host(size);
    populate(memory.get(), size);
    if (auto pinning = pin_in_place(memory.get(), size))
      return {memory.get(), [memory, pinning](std::byte *) mutable { pinning.reset(); }};
  }
  const std::shared_ptr<std::byte> mapped = map_pinned(size);
  return mapped ? mapped : allocate_host(size);
} catch (const Error &error) {
  warn(std::string(error.what()) + "; transfers will be slower");
  return allocate_host(size);
}

std::shared_ptr<std::byte> Staging::scratch(std::uint64_t size) {
  const auto take = [&](std::uint64_t bytes) {
    return blocks_.take(bytes, [&](std::uint64_t capacity) { return pin(capacity); });
  };
  if (size > largest_block / 2) return take(std::max(size, largest_block));
  std::shared_ptr<std::byte> full;
  Lock lock(state_->mutex);
  // With no piece in use, starting over keeps to bytes that are in the caches.
  if (slab_.use_count() == 1) slab_used_ = 0;
  if (!slab_ || slab_used_ + size > largest_block) {
    lock.unlock();
    full = take(largest_block);
    lock.lock();
    std::swap(slab_, full);
    slab_used_ = 0;
  }
  return {slab_, slab_.get() + std::exchange(slab_used_, plan::round_up(slab_used_ + size, 128))};
}

std::shared_ptr<void> Staging::pin_in_place(std::byte *start, std::uint64_t size) {
  // NVIDIA's driver pins the memory of such a buffer when it is made. No command ever uses it.
  if (!pins_in_place() || is_pinned(start) || is_pinned(start + size - 1)) return nullptr;
  const auto owner = std::make_shared<std::pair<std::shared_ptr<void>, Owned<cl_mem>>>();
  owner->first = reserve(size);
  if (owner->first)
    owner->second.reset(
        device_.cl().clCreateBuffer(device_.context(), CL_MEM_USE_HOST_PTR, size, start, nullptr));
  return owner->second ? enlist(start, size, owner) : nullptr;
}

bool Staging::is_pinned(const std::byte *address) const {
  const Lock lock(state_->mutex);
  const auto block = state_->starts.upper_bound(address);
  return block != state_->starts.end() && std::less_equal{}(block->second, address);
}

void Staging::on_channel(const std::function<cl_int(cl_command_queue)> &move) {
  Lock lock(state_->mutex);
  try {
    if (free_.empty() && made_ < channels_) free_.push_back(device_.make_queue()), ++made_;
  } catch (const Error &) {
    // The channels that there are take turns.
    if (made_ == 0) throw;
  }
  while (free_.empty()) freed_.wait(lock);
  Owned<cl_command_queue> queue = std::move(free_.back());
  free_.pop_back();
  lock.unlock();
  const cl_int status = move(queue.get());
  lock.lock();
  free_.push_back(std::move(queue));
  freed_.notify_one();
  if (status != CL_SUCCESS) check(status, "a transfer on " + device_.label());
}

void Staging::for_each_block(
    const Stripes &where,
    const std::function<cl_int(cl_command_queue, const Block &, Target)> &move) {
  const Blocks blocks(
      where, std::min(largest_block,
                      plan::round_up(plan::ceil_div(where.size(), channels_), smallest_block)));
  parallel_for(blocks.size(), channels_, [&](std::size_t i) {
    const Block block = blocks[i];
    const std::shared_ptr<std::byte> bytes = scratch(block.stripes.size());
    on_channel([&](cl_command_queue queue) {
      return move(queue, block, {bytes.get(), block.stripes.length});
    });
  });
}

void Staging::upload(DriverMemory buffer, const Stripes &where, Source from) {
  if (is_pinned(from.data))
    return on_channel(
        [&](cl_command_queue queue) { return move_and_finish(queue, buffer, where, from); });
  for_each_block(where, [&](cl_command_queue queue, const Block &block, Target packed) {
    stream_rows(packed, block.in(from), block.stripes);
    return move_and_finish(queue, buffer, block.stripes, Source(packed));
  });
}

void Staging::download(DriverMemory buffer, const Stripes &where, Target to) {
  if (is_pinned(to.data))
    return on_channel(
        [&](cl_command_queue queue) { return move_and_finish(queue, buffer, where, to); });
  for_each_block(where, [&](cl_command_queue queue, const Block &block, Target packed) {
    const cl_int status = move_and_finish(queue, buffer, block.stripes, packed);
    if (status == CL_SUCCESS)
      (where.size() > larger_than_caches ? stream_rows : copy_rows)(block.in(to), packed,
                                                                    block.stripes);
    return status;
  });
}

} // namespace clcl::exec
