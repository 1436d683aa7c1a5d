// Buffers and images, and the commands that would move their bytes.
#include "objects.hpp"

#include <map>
#include <mutex>
#include <sys/mman.h>

namespace clcl::modelled {
namespace {

struct PinnedRanges {
  std::mutex mutex;
  std::map<const void *, const void *> start_by_end;
};

// Never destroyed, since programs release objects from their static destructors.
PinnedRanges &pinned_ranges = *new PinnedRanges;

bool is_pinned(const void *host) {
  const std::lock_guard lock(pinned_ranges.mutex);
  const auto range = pinned_ranges.start_by_end.upper_bound(host);
  return range != pinned_ranges.start_by_end.end() && range->second <= host;
}

/// Pages for a map to point to. They take no memory until the host touches them.
std::shared_ptr<char> reserve_pages(std::size_t size, bool pinned) {
  void *const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  std::shared_ptr<char> owner(static_cast<char *>(pages), [size](char *start) {
    const std::lock_guard lock(pinned_ranges.mutex);
    pinned_ranges.start_by_end.erase(start + size);
    munmap(start, size);
  });
  const std::lock_guard lock(pinned_ranges.mutex);
  if (pinned) pinned_ranges.start_by_end.emplace(owner.get() + size, pages);
  return owner;
}

struct Buffer : Object {
  std::shared_ptr<char> host;
  std::size_t size = 0;
  bool on_host = false;                     ///< From CL_MEM_ALLOC_HOST_PTR, so maps move nothing.
  std::atomic<std::size_t> dirty_bytes = 0; ///< Mapped for writing. The next unmap uploads them.
};

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void *host,
                     cl_int *status) {
  const bool pinned = (flags & CL_MEM_ALLOC_HOST_PTR) != 0;
  auto pages = (flags & CL_MEM_USE_HOST_PTR) != 0
                   ? std::shared_ptr<char>(static_cast<char *>(host), [](char *) {})
                   : reserve_pages(size, pinned);
  if (!pages) {
    if (status != nullptr) *status = CL_INVALID_BUFFER_SIZE;
    return nullptr;
  }
  const Gpu &gpu = as<Device>(as<Context>(context).devices.front()).gpu;
  if (host != nullptr) pause_until(now() + gpu.transfer_time(size, 1, is_pinned(host)));
  return hand_out<cl_mem>(new Buffer{{}, std::move(pages), size, pinned}, status);
}

/// The only format is RGBA of floats.
constexpr cl_image_format image_format{CL_RGBA, CL_FLOAT};

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *,
                    const cl_image_desc *shape, void *host, cl_int *status) {
  return create_buffer(context, flags, shape->image_width * shape->image_height * sizeof(cl_float4),
                       host, status);
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags, cl_buffer_create_type, const void *region,
                         cl_int *status) {
  const Buffer &parent = as<Buffer>(handle);
  const auto [origin, size] = *static_cast<const cl_buffer_region *>(region);
  return hand_out<cl_mem>(
      new Buffer{{}, {parent.host, parent.host.get() + origin}, size, parent.on_host}, status);
}

cl_int buffer_info(cl_mem buffer, cl_mem_info name, std::size_t room, void *value,
                   std::size_t *needed) {
  if (name != CL_MEM_SIZE) return CL_INVALID_VALUE;
  return Answer{room, value, needed}.of(as<Buffer>(buffer).size);
}

/// A write if `Host` is const, and otherwise a read.
template <class Host>
cl_int transfer_rows(cl_command_queue handle, cl_bool blocking, std::size_t row_bytes,
                     std::size_t rows, Host *host, Events events) {
  Queue &queue = as<Queue>(handle);
  Device &device = *queue.device;
  return enqueue(queue, std::is_const_v<Host> ? &device.upload : &device.download,
                 device.gpu.transfer_time(row_bytes, rows, is_pinned(host)), events, blocking);
}

template <class Host>
cl_int transfer(cl_command_queue queue, cl_mem, cl_bool blocking, std::size_t, std::size_t size,
                Host *host, cl_uint count, const cl_event *waits, cl_event *event) {
  return transfer_rows(queue, blocking, size, 1, host, {count, waits, event});
}

template <class Host>
cl_int transfer_rect(cl_command_queue queue, cl_mem, cl_bool blocking, const std::size_t *,
                     const std::size_t *, const std::size_t *region, std::size_t, std::size_t,
                     std::size_t, std::size_t, Host *host, cl_uint count, const cl_event *waits,
                     cl_event *event) {
  return transfer_rows(queue, blocking, region[0], region[1] * region[2], host,
                       {count, waits, event});
}

template <class Host>
cl_int transfer_image(cl_command_queue queue, cl_mem, cl_bool blocking, const std::size_t *,
                      const std::size_t *region, std::size_t pitch, std::size_t, Host *host,
                      cl_uint count, const cl_event *waits, cl_event *event) {
  const std::size_t row = region[0] * sizeof(cl_float4);
  const bool gaps = pitch > row;
  return transfer_rows(queue, blocking, gaps ? row : row * region[1], gaps ? region[1] : 1, host,
                       {count, waits, event});
}

cl_int touch_memory(cl_command_queue handle, std::size_t bytes, Events events) {
  Queue &queue = as<Queue>(handle);
  return enqueue(queue, &queue.device->compute, queue.device->gpu.memory_time(bytes), events);
}

cl_int fill(cl_command_queue queue, cl_mem, const void *, std::size_t, std::size_t,
            std::size_t size, cl_uint count, const cl_event *waits, cl_event *event) {
  return touch_memory(queue, size, {count, waits, event});
}

/// A copy between the GPU's memory and a pinned buffer crosses the link.
cl_int copy_rows(cl_command_queue queue, const Buffer &from, const Buffer &to,
                 std::size_t row_bytes, std::size_t rows, Events events) {
  if (from.on_host)
    return transfer_rows<const void>(queue, CL_FALSE, row_bytes, rows, from.host.get(), events);
  if (to.on_host) return transfer_rows(queue, CL_FALSE, row_bytes, rows, to.host.get(), events);
  return touch_memory(queue, 2 * row_bytes * rows, events);
}

cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, std::size_t, std::size_t,
            std::size_t size, cl_uint count, const cl_event *waits, cl_event *event) {
  return copy_rows(queue, as<Buffer>(from), as<Buffer>(to), size, 1, {count, waits, event});
}

cl_int copy_rect(cl_command_queue queue, cl_mem from, cl_mem to, const std::size_t *,
                 const std::size_t *, const std::size_t *region, std::size_t, std::size_t,
                 std::size_t, std::size_t, cl_uint count, const cl_event *waits, cl_event *event) {
  return copy_rows(queue, as<Buffer>(from), as<Buffer>(to), region[0], region[1] * region[2],
                   {count, waits, event});
}

void *map(cl_command_queue queue, cl_mem handle, cl_bool blocking, cl_map_flags flags,
          std::size_t offset, std::size_t size, cl_uint count, const cl_event *waits,
          cl_event *event, cl_int *status) {
  Buffer &buffer = as<Buffer>(handle);
  char *const host = buffer.host.get() + offset;
  if (!buffer.on_host && flags != CL_MAP_READ) buffer.dirty_bytes += size;
  if (buffer.on_host || flags == CL_MAP_WRITE_INVALIDATE_REGION)
    enqueue(as<Queue>(queue), nullptr, 0, {count, waits, event}, blocking);
  else
    transfer_rows(queue, blocking, size, 1, host, {count, waits, event});
  if (status != nullptr) *status = CL_SUCCESS;
  return host;
}

cl_int unmap(cl_command_queue queue, cl_mem buffer, void *host, cl_uint count,
             const cl_event *waits, cl_event *event) {
  const std::size_t size = as<Buffer>(buffer).dirty_bytes.exchange(0);
  if (size == 0) return enqueue(as<Queue>(queue), nullptr, 0, {count, waits, event});
  return transfer_rows<const void>(queue, CL_FALSE, size, 1, host, {count, waits, event});
}

} // namespace

void add_memory_entries(Table &table) {
  table.clCreateBuffer = create_buffer;
  table.clCreateImage = create_image;
  table.clCreateSubBuffer = create_sub_buffer;
  table.clRetainMemObject = retain;
  table.clReleaseMemObject = release<Buffer>;
  table.clGetMemObjectInfo = buffer_info;
  table.clEnqueueReadBuffer = transfer;
  table.clEnqueueWriteBuffer = transfer;
  table.clEnqueueReadBufferRect = transfer_rect;
  table.clEnqueueWriteBufferRect = transfer_rect;
  table.clEnqueueReadImage = transfer_image;
  table.clEnqueueWriteImage = transfer_image;
  table.clEnqueueFillBuffer = fill;
  table.clEnqueueCopyBuffer = copy;
  table.clEnqueueCopyBufferRect = copy_rect;
  table.clEnqueueMapBuffer = map;
  table.clEnqueueUnmapMemObject = unmap;
  table.clGetSupportedImageFormats = [](cl_context, cl_mem_flags, cl_mem_object_type, cl_uint,
                                        cl_image_format *formats, cl_uint *count) {
    if (formats != nullptr) *formats = image_format;
    if (count != nullptr) *count = 1;
    return CL_SUCCESS;
  };
}

} // namespace clcl::modelled
