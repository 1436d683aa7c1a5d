#include "exec/devices/staging.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

constexpr unsigned most_lanes = 12;
constexpr std::uint64_t largest_block = 4 << 20;
/// The driver takes transfers one at a time, at about 25 us each.
constexpr std::uint64_t smallest_block = 1 << 20;

template <class Plain, class Rectangular, class Byte>
cl_int enqueue_either(Plain plain, Rectangular rectangular, cl_command_queue queue, cl_mem buffer,
                      cl_bool blocking, const Stripes &where, HostRows<Byte> host,
                      cl_event *event) {
  if (where.count == 1)
    return plain(queue, buffer, blocking, where.offset, where.length, host.data, 0, nullptr, event);
  const std::size_t origin[] = {where.offset, 0, 0};
  const std::size_t zero[] = {0, 0, 0};
  std::size_t size[] = {where.length, where.count, 1};
  cl_int status = rectangular(queue, buffer, blocking, origin, zero, size, where.pitch, 0,
                              host.pitch, 0, host.data, 0, nullptr, event);
  if (status != CL_INVALID_VALUE) return status;

  // NVIDIA's driver wants the buffer to be large enough for a whole pitch of the last row too.
  const std::size_t last = --size[1];
  status = rectangular(queue, buffer, CL_FALSE, origin, zero, size, where.pitch, 0, host.pitch, 0,
                       host.data, 0, nullptr, nullptr);
  if (status != CL_SUCCESS) return status;
  status = plain(queue, buffer, blocking, where.offset + last * where.pitch, where.length,
                 host.data + last * host.pitch, 0, nullptr, event);
  if (status != CL_SUCCESS) driver(queue).clFinish(queue);
  return status;
}

Owned<cl_command_queue> make_queue(const Device &device) {
  return create("creating a queue on " + device.label(), device.cl().clCreateCommandQueue,
                device.context(), device.info().id, 0);
}

/// A blocking write may return before the bytes have reached the device.
template <class Host>
cl_int move_and_finish(cl_command_queue queue, cl_mem buffer, const Stripes &where, Host host) {
  const cl_int status = enqueue_transfer(queue, buffer, CL_FALSE, where, host, nullptr);
  return status != CL_SUCCESS ? status : driver(queue).clFinish(queue);
}

} // namespace

cl_int enqueue_transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                        const Stripes &where, Source host, cl_event *event) {
  return enqueue_either(driver(queue).clEnqueueWriteBuffer, driver(queue).clEnqueueWriteBufferRect,
                        queue, buffer, blocking, where, host, event);
}

cl_int enqueue_transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                        const Stripes &where, Target host, cl_event *event) {
  return enqueue_either(driver(queue).clEnqueueReadBuffer, driver(queue).clEnqueueReadBufferRect,
                        queue, buffer, blocking, where, host, event);
}

Staging::Staging(const Device &device)
    : device_(device), lanes_(std::min(host_cores(), most_lanes)),
      registers_(device.info().platform_name == "NVIDIA CUDA") {
  free_.push_back({make_queue(device)});
}

std::shared_ptr<std::byte> Staging::pin(std::uint64_t size) {
  // NVIDIA's driver takes 0.6 ms to allocate a MiB of pinned memory, and 0.04 ms to pin huge pages.
  if (registers_ && size >= least_bytes_to_pin) {
    const std::shared_ptr<std::byte> memory = allocate_host(size);
    populate(memory.get(), size);
    if (auto pinning = pin_in_place(memory.get(), size))
      return {std::make_shared<std::pair<decltype(memory), decltype(pinning)>>(memory, pinning),
              memory.get()};
  }
  // It may outlive this object, so it has a queue of its own to be unmapped with.
  struct Mapping {
    Owned<cl_command_queue> queue;
    Owned<cl_mem> buffer;
    std::shared_ptr<Pinned> pinned;
    std::byte *start = nullptr;
    std::byte *end = nullptr;

    ~Mapping() {
      if (start == nullptr) return;
      const std::lock_guard lock(pinned->mutex);
      pinned->starts.erase(end);
      driver(queue.get())
          .clEnqueueUnmapMemObject(queue.get(), buffer.get(), start, 0, nullptr, nullptr);
      driver(queue.get()).clFinish(queue.get());
    }
  };
  const std::string what = "pinning host memory for " + device_.label();
  const auto mapping =
      std::make_shared<Mapping>(make_queue(device_),
                                create(what, device_.cl().clCreateBuffer, device_.context(),
                                       CL_MEM_ALLOC_HOST_PTR, size, nullptr),
                                pinned_);
  cl_int status = CL_SUCCESS;
  mapping->start = static_cast<std::byte *>(device_.cl().clEnqueueMapBuffer(
      mapping->queue.get(), mapping->buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
      nullptr, nullptr, &status));
  check(status, what);
  mapping->end = mapping->start + size;
  const std::lock_guard lock(pinned_->mutex);
  pinned_->starts[mapping->end] = mapping->start;
  return {mapping, mapping->start};
}

std::shared_ptr<void> Staging::pin_in_place(std::byte *start, std::uint64_t size) {
  // NVIDIA's driver pins the memory of such a buffer when it is made. No command ever uses it.
  if (!pins_in_place() || is_pinned(start) || is_pinned(start + size - 1)) return nullptr;
  cl_mem buffer =
      device_.cl().clCreateBuffer(device_.context(), CL_MEM_USE_HOST_PTR, size, start, nullptr);
  if (buffer == nullptr) return nullptr;
  const std::lock_guard lock(pinned_->mutex);
  pinned_->starts[start + size] = start;
  return {buffer, [pinned = pinned_, end = start + size](cl_mem held) {
            const std::lock_guard lock(pinned->mutex);
            pinned->starts.erase(end);
            driver(held).clReleaseMemObject(held);
          }};
}

bool Staging::is_pinned(const std::byte *address) const {
  const std::lock_guard lock(pinned_->mutex);
  const auto block = pinned_->starts.upper_bound(address);
  return block != pinned_->starts.end() && std::less_equal{}(block->second, address);
}

void Staging::on_lane(bool with_memory, const std::function<cl_int(const Lane &)> &move) {
  std::unique_lock lock(mutex_);
  try {
    if (free_.empty() && made_ < lanes_) free_.push_back({make_queue(device_)}), ++made_;
  } catch (const Error &) {
    // The lanes that there are take turns.
  }
  freed_.wait(lock, [&] { return !free_.empty(); });
  Lane lane = std::move(free_.back());
  free_.pop_back();
  lock.unlock();
  std::exception_ptr failure;
  try {
    if (with_memory && !lane.bytes) lane.bytes = lane_memory();
    if (const cl_int status = move(lane); status != CL_SUCCESS)
      check(status, "a transfer on " + device_.label());
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  free_.push_back(std::move(lane));
  freed_.notify_one();
  if (failure) std::rethrow_exception(failure);
}

std::shared_ptr<std::byte> Staging::lane_memory() try {
  return pin(largest_block);
} catch (const Error &error) {
  warn(std::string(error.what()) + "; transfers will be slower");
  return allocate_host(largest_block);
}

void Staging::for_each_block(const Stripes &where,
                             const std::function<cl_int(const Lane &, const Block &)> &move) {
  const Blocks blocks(
      where, std::min(largest_block,
                      plan::round_up(plan::ceil_div(where.size(), lanes_), smallest_block)));
  parallel_for(blocks.size(), lanes_, [&](std::size_t i) {
    on_lane(true, [&](const Lane &lane) { return move(lane, blocks[i]); });
  });
}

void Staging::upload(cl_mem buffer, const Stripes &where, Source from) {
  if (is_pinned(from.data))
    return on_lane(false, [&](const Lane &lane) {
      return move_and_finish(lane.queue.get(), buffer, where, from);
    });
  for_each_block(where, [&](const Lane &lane, const Block &block) {
    const Target packed{lane.bytes.get(), block.stripes.length};
    stream_rows(packed, block.in(from), block.stripes);
    return move_and_finish(lane.queue.get(), buffer, block.stripes, Source(packed));
  });
}

void Staging::download(cl_mem buffer, const Stripes &where, Target to) {
  if (is_pinned(to.data))
    return on_lane(false, [&](const Lane &lane) {
      return move_and_finish(lane.queue.get(), buffer, where, to);
    });
  for_each_block(where, [&](const Lane &lane, const Block &block) {
    const Target packed{lane.bytes.get(), block.stripes.length};
    const cl_int status = move_and_finish(lane.queue.get(), buffer, block.stripes, packed);
    if (status == CL_SUCCESS)
      (where.size() > larger_than_caches ? stream_rows : copy_rows)(block.in(to), packed,
                                                                    block.stripes);
    return status;
  });
}

} // namespace clcl::exec
