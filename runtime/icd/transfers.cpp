// The commands that read, write, copy and fill buffers and images.
#include "icd/memory.hpp"
#include "icd/svm.hpp"

#include <bit>

namespace clcl::icd {
namespace {

using std::size_t;

plan::Index3 size_of(const size_t *region) {
  require(region != nullptr, CL_INVALID_VALUE);
  return {region[0], region[1], region[2]};
}

/// Enqueues the transfer that `make` gives for two volumes of one size, unless they are empty.
/// `target` is the shared virtual memory that it writes, or null.
template <class Make>
void enqueue_slabs(Queue &queue, const Request &request, const Svm *target, const Volume &a,
                   const Volume &b, Make make) {
  if (a.bytes() == 0) return queue.enqueue_marker(request);
  enqueue_into(target, queue, request, std::apply(make, as_slabs(a, b)));
}

/// The shared virtual memory that a read or write has in place of host memory, or null. If there is
/// one, `host` then counts from its start.
std::shared_ptr<Svm> svm_for_host(Queue &queue, const void *data, Volume &host) {
  auto svm = host.bytes() != 0 ? Svm::unless_mapped(*queue.context, data, host.end()) : nullptr;
  if (svm) host.offset += svm->offset_of(data);
  return svm;
}

void enqueue_read(Queue &queue, cl_command_type type, Memory &memory, cl_bool blocking,
                  const Volume &where, void *data, Volume host, const Events &events) {
  require(data != nullptr || where.bytes() == 0, CL_INVALID_VALUE);
  memory.require_host_access(true, false);
  const Request request{type, "read", events, blocking != CL_FALSE};
  if (const auto svm = svm_for_host(queue, data, host))
    return enqueue_slabs(queue, request, svm.get(), where, host,
                         [&](const exec::Slab &from, const exec::Slab &to) {
                           return exec::Copy(memory.share(), from, svm->share(), to);
                         });
  enqueue_slabs(queue, request, nullptr, where, host,
                [&](const exec::Slab &from, const exec::Slab &to) {
                  return exec::Read(memory.share(), from, static_cast<std::byte *>(data), to);
                });
}

void enqueue_write(Queue &queue, cl_command_type type, Memory &memory, cl_bool blocking,
                   const Volume &where, const void *data, Volume host, const Events &events) {
  require(data != nullptr || where.bytes() == 0, CL_INVALID_VALUE);
  memory.require_host_access(false, true);
  const Request request{type, "write", events, blocking != CL_FALSE};
  if (const auto svm = svm_for_host(queue, data, host))
    return enqueue_slabs(queue, request, memory.svm.get(), where, host,
                         [&](const exec::Slab &to, const exec::Slab &from) {
                           return exec::Copy(svm->share(), from, memory.share(), to);
                         });
  enqueue_slabs(queue, request, memory.svm.get(), where, host,
                [&](const exec::Slab &to, const exec::Slab &from) {
                  return exec::Write(memory.share(), to, static_cast<const std::byte *>(data),
                                     from);
                });
}

void enqueue_copy(Queue &queue, cl_command_type type, Memory &source, const Volume &from,
                  Memory &target, const Volume &to, const Events &events) {
  require(source.storage != target.storage || from.bytes() == 0 ||
              !from.region().intersects(to.region()),
          CL_MEM_COPY_OVERLAP);
  enqueue_slabs(queue, {type, "copy", events}, target.svm.get(), from, to,
                [&](const exec::Slab &in, const exec::Slab &out) {
                  return exec::Copy(source.share(), in, target.share(), out);
                });
}

void enqueue_fill(Queue &queue, cl_command_type type, Memory &memory, const Volume &where,
                  std::span<const std::byte> pattern, const Events &events,
                  std::string_view colour = {}) {
  enqueue_slabs(queue, {type, "fill", events}, memory.svm.get(), where, where,
                [&](const exec::Slab &slab, const exec::Slab &) {
                  return exec::Fill(memory.share(), slab, pattern, colour);
                });
}

/// The entry points of reading and writing differ only in the direction and the pointer's type.
template <class Data>
void enqueue_transfer(Queue &queue, cl_command_type read_type, cl_command_type write_type,
                      Memory &memory, cl_bool blocking, const Volume &where, Data *data,
                      const Volume &host, const Events &events) {
  if constexpr (std::is_const_v<Data>)
    enqueue_write(queue, write_type, memory, blocking, where, data, host, events);
  else
    enqueue_read(queue, read_type, memory, blocking, where, data, host, events);
}

template <class Data>
void transfer_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                     size_t size, Data *data, cl_uint count, const cl_event *list,
                     cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::buffer(buffer, *queue.context);
  enqueue_transfer(queue, CL_COMMAND_READ_BUFFER, CL_COMMAND_WRITE_BUFFER, memory, blocking,
                   memory.locate_bytes(offset, size), data, Volume::linear(0, size),
                   {count, list, result});
}

template <class Data>
void transfer_rectangle(cl_command_queue handle, cl_mem buffer, cl_bool blocking,
                        const size_t *origin, const size_t *host_origin, const size_t *region,
                        size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                        size_t host_slice_pitch, Data *data, cl_uint count, const cl_event *list,
                        cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::buffer(buffer, *queue.context);
  enqueue_transfer(
      queue, CL_COMMAND_READ_BUFFER_RECT, CL_COMMAND_WRITE_BUFFER_RECT, memory, blocking,
      memory.locate(Volume::from(origin, size_of(region), row_pitch, slice_pitch)), data,
      Volume::from(host_origin, size_of(region), host_row_pitch, host_slice_pitch),
      {count, list, result});
}

template <class Data>
void transfer_image(cl_command_queue handle, cl_mem image, cl_bool blocking, const size_t *origin,
                    const size_t *region, size_t row_pitch, size_t slice_pitch, Data *data,
                    cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::image_in(image, *queue.context);
  const Volume where = memory.locate_pixels(origin, region);
  enqueue_transfer(queue, CL_COMMAND_READ_IMAGE, CL_COMMAND_WRITE_IMAGE, memory, blocking, where,
                   data, memory.host_pixels(where, row_pitch, slice_pitch), {count, list, result});
}

void copy_buffer(cl_command_queue handle, cl_mem in, cl_mem out, size_t in_offset,
                 size_t out_offset, size_t size, cl_uint count, const cl_event *list,
                 cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &source = Memory::buffer(in, *queue.context);
  Memory &target = Memory::buffer(out, *queue.context);
  enqueue_copy(queue, CL_COMMAND_COPY_BUFFER, source, source.locate_bytes(in_offset, size), target,
               target.locate_bytes(out_offset, size), {count, list, result});
}

void copy_rectangle(cl_command_queue handle, cl_mem in, cl_mem out, const size_t *in_origin,
                    const size_t *out_origin, const size_t *region, size_t in_row_pitch,
                    size_t in_slice_pitch, size_t out_row_pitch, size_t out_slice_pitch,
                    cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &source = Memory::buffer(in, *queue.context);
  Memory &target = Memory::buffer(out, *queue.context);
  const Volume from =
      source.locate(Volume::from(in_origin, size_of(region), in_row_pitch, in_slice_pitch));
  const Volume to =
      target.locate(Volume::from(out_origin, size_of(region), out_row_pitch, out_slice_pitch));
  require(in != out || from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch,
          CL_INVALID_VALUE);
  enqueue_copy(queue, CL_COMMAND_COPY_BUFFER_RECT, source, from, target, to, {count, list, result});
}

void copy_image(cl_command_queue handle, cl_mem in, cl_mem out, const size_t *in_origin,
                const size_t *out_origin, const size_t *region, cl_uint count, const cl_event *list,
                cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &source = Memory::image_in(in, *queue.context);
  Memory &target = Memory::image_in(out, *queue.context);
  require(exec::same_format(source.image->format(), target.image->format()),
          CL_IMAGE_FORMAT_MISMATCH);
  enqueue_copy(queue, CL_COMMAND_COPY_IMAGE, source, source.locate_pixels(in_origin, region),
               target, target.locate_pixels(out_origin, region), {count, list, result});
}

/// Where the pixels of `box` lie when they are packed into `buffer` at `offset`.
Volume packed_in(const Memory &buffer, size_t offset, const Volume &box) {
  const size_t origin[] = {offset, 0, 0};
  return buffer.locate(Volume::from(origin, box.size, 0, 0));
}

void copy_image_to_buffer(cl_command_queue handle, cl_mem in, cl_mem out, const size_t *origin,
                          const size_t *region, size_t offset, cl_uint count, const cl_event *list,
                          cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &image = Memory::image_in(in, *queue.context);
  Memory &buffer = Memory::buffer(out, *queue.context);
  const Volume box = image.locate_pixels(origin, region);
  enqueue_copy(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, image, box, buffer,
               packed_in(buffer, offset, box), {count, list, result});
}

void copy_buffer_to_image(cl_command_queue handle, cl_mem in, cl_mem out, size_t offset,
                          const size_t *origin, const size_t *region, cl_uint count,
                          const cl_event *list, cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &buffer = Memory::buffer(in, *queue.context);
  Memory &image = Memory::image_in(out, *queue.context);
  const Volume box = image.locate_pixels(origin, region);
  enqueue_copy(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, buffer, packed_in(buffer, offset, box),
               image, box, {count, list, result});
}

void fill_buffer(cl_command_queue handle, cl_mem buffer, const void *pattern, size_t pattern_size,
                 size_t offset, size_t size, cl_uint count, const cl_event *list,
                 cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::buffer(buffer, *queue.context);
  require(pattern != nullptr && std::has_single_bit(pattern_size) &&
              pattern_size <= sizeof(cl_long16) && offset % pattern_size == 0 &&
              size % pattern_size == 0,
          CL_INVALID_VALUE);
  const auto *bytes = static_cast<const std::byte *>(pattern);
  enqueue_fill(queue, CL_COMMAND_FILL_BUFFER, memory, memory.locate_bytes(offset, size),
               {bytes, bytes + pattern_size}, {count, list, result});
}

void fill_image(cl_command_queue handle, cl_mem image, const void *colour, const size_t *origin,
                const size_t *region, cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::image_in(image, *queue.context);
  require(colour != nullptr, CL_INVALID_VALUE);
  const Volume where = memory.locate_pixels(origin, region);
  enqueue_fill(queue, CL_COMMAND_FILL_IMAGE, memory, where,
               memory.image->encode(queue.context->engine->primary(), colour),
               {count, list, result},
               {static_cast<const char *>(colour),
                memory.image->format().image_channel_order == CL_DEPTH ? sizeof(cl_float)
                                                                       : sizeof(cl_uint4)});
}

/// A hint that clcl does without, since it moves data when it is needed.
void migrate(cl_command_queue handle, cl_uint objects, const cl_mem *handles,
             cl_mem_migration_flags flags, cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = Queue::from(handle);
  constexpr cl_mem_migration_flags known =
      CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require(objects > 0 && handles != nullptr && (flags & ~known) == 0, CL_INVALID_VALUE);
  for (cl_mem object : std::span(handles, objects))
    require(Memory::from(object).context == queue.context, CL_INVALID_CONTEXT);
  queue.enqueue_marker({CL_COMMAND_MIGRATE_MEM_OBJECTS, "migrate", {count, list, result}});
}

} // namespace

void install_transfers(cl_icd_dispatch &table) {
  table.clEnqueueReadBuffer = entry<transfer_buffer<void>>;
  table.clEnqueueWriteBuffer = entry<transfer_buffer<const void>>;
  table.clEnqueueReadBufferRect = entry<transfer_rectangle<void>>;
  table.clEnqueueWriteBufferRect = entry<transfer_rectangle<const void>>;
  table.clEnqueueReadImage = entry<transfer_image<void>>;
  table.clEnqueueWriteImage = entry<transfer_image<const void>>;
  table.clEnqueueCopyBuffer = entry<copy_buffer>;
  table.clEnqueueCopyBufferRect = entry<copy_rectangle>;
  table.clEnqueueCopyImage = entry<copy_image>;
  table.clEnqueueCopyImageToBuffer = entry<copy_image_to_buffer>;
  table.clEnqueueCopyBufferToImage = entry<copy_buffer_to_image>;
  table.clEnqueueFillBuffer = entry<fill_buffer>;
  table.clEnqueueFillImage = entry<fill_image>;
  table.clEnqueueMigrateMemObjects = entry<migrate>;
}

} // namespace clcl::icd
