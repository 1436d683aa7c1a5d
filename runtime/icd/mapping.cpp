// Mapping hands out a storage's host copy, or the shared virtual memory under a buffer.
#include "icd/memory.hpp"
#include "icd/svm.hpp"

namespace clcl::icd {
namespace {

using std::size_t;

void *enqueue_map(Queue &queue, cl_command_type type, Memory &memory, cl_bool blocking,
                  cl_map_flags flags, const Volume &where, const std::optional<Volume> &padded,
                  const Events &events) {
  // The specification lets no other flag go with invalidating, but drivers do.
  require((flags & ~(CL_MAP_READ | CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) == 0,
          CL_INVALID_VALUE);
  const bool discards = (flags & ~CL_MAP_WRITE) == CL_MAP_WRITE_INVALIDATE_REGION;
  memory.require_host_access((flags & CL_MAP_READ) != 0, (flags & ~CL_MAP_READ) != 0);
  const bool writes = flags != CL_MAP_READ;
  std::byte *const own = memory.host_pointer;
  std::byte *const pointer =
      padded
          ? own + padded->offset
          : (memory.svm ? memory.svm->start() : exec::host_address(*memory.storage)) + where.offset;
  using Kind = exec::Loan::Kind;
  const Request request{type, "map", events, blocking != CL_FALSE};
  exec::Receipt receipt;
  const auto lend = [&](exec::Command &command) {
    if (command.receipt == nullptr) command.receipt = &receipt;
    if (!padded) {
      exec::run(exec::Loan(memory.share(), where.region(),
                           discards ? Kind::Overwrite
                           : writes ? Kind::Update
                                    : Kind::Read),
                command);
    } else {
      const auto [from, to] = as_slabs(where, *padded);
      exec::run(exec::Read(memory.share(), from, own, to), command);
    }
    receipt = *command.receipt;
  };
  memory.svm ? memory.svm->map(queue, request, {where.offset, where.end()}, flags)
             : queue.enqueue(request, lend);
  const exec::Lock lock(memory.context->mutex());
  memory.mappings.push_back({pointer, where, padded, writes, std::move(receipt)});
  return pointer;
}

void *map_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                 size_t offset, size_t size, cl_uint count, const cl_event *list,
                 cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::buffer(buffer, *queue.context);
  require(size > 0, CL_INVALID_VALUE);
  return enqueue_map(queue, CL_COMMAND_MAP_BUFFER, memory, blocking, flags,
                     memory.locate_bytes(offset, size), std::nullopt, {count, list, result});
}

void *map_image(cl_command_queue handle, cl_mem image, cl_bool blocking, cl_map_flags flags,
                const size_t *origin, const size_t *region, size_t *row_pitch, size_t *slice_pitch,
                cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::image_in(image, *queue.context);
  const Volume where = memory.locate_pixels(origin, region);
  std::optional<Volume> padded;
  if (memory.padded) {
    const size_t start[] = {origin[0] * memory.image->pixel(), origin[1], origin[2]};
    padded = Volume::from(start, where.size, memory.padded->row_pitch, memory.padded->slice_pitch);
  }
  size_t slices = 0;
  dispatch_table().clGetImageInfo(image, CL_IMAGE_SLICE_PITCH, sizeof slices, &slices, nullptr);
  require(row_pitch != nullptr && (slice_pitch != nullptr || slices == 0), CL_INVALID_VALUE);
  *row_pitch = padded.value_or(where).row_pitch;
  if (slice_pitch != nullptr) *slice_pitch = slices;
  return enqueue_map(queue, CL_COMMAND_MAP_IMAGE, memory, blocking, flags, where, padded,
                     {count, list, result});
}

void unmap(cl_command_queue handle, cl_mem object, void *pointer, cl_uint count,
           const cl_event *list, cl_event *result) {
  Queue &queue = Queue::from(handle);
  Memory &memory = Memory::from(object);
  require(memory.context == queue.context, CL_INVALID_CONTEXT);
  const auto find = [&]() REQUIRES(context_mutex) {
    return std::ranges::find(memory.mappings, pointer, &Memory::Mapping::pointer);
  };
  exec::Lock lock(memory.context->mutex());
  require(find() != memory.mappings.end(), CL_INVALID_VALUE);
  const Memory::Mapping mapping = *find();
  lock.unlock();

  const Request request{CL_COMMAND_UNMAP_MEM_OBJECT, "unmap", {count, list, result}};
  const auto take_back = [&](exec::Command &command) {
    // After a map that failed, the host's bytes are not the program's.
    command.prerequisite = &mapping.receipt;
    if (!mapping.padded)
      return exec::run(
          exec::Loan(memory.share(), mapping.where.region(),
                     mapping.writes ? exec::Loan::Kind::End : exec::Loan::Kind::Return),
          command);
    const auto [to, from] = as_slabs(mapping.where, *mapping.padded);
    exec::run(exec::Write(memory.share(), to, memory.host_pointer, from), command);
  };
  if (memory.svm)
    memory.svm->unmap(queue, request, pointer);
  else if (mapping.writes || !mapping.padded)
    queue.enqueue(request, take_back);
  else
    queue.enqueue_marker(request);
  lock.lock();
  if (find() != memory.mappings.end()) memory.mappings.erase(find());
}

} // namespace

void install_mapping(cl_icd_dispatch &table) {
  table.clEnqueueMapBuffer = entry<map_buffer>;
  table.clEnqueueMapImage = entry<map_image>;
  table.clEnqueueUnmapMemObject = entry<unmap>;
}

} // namespace clcl::icd
