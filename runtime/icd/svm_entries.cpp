// The entry points that allocate, free, map, copy and fill shared virtual memory.
#include "icd/svm.hpp"

#include <bit>

namespace clcl::icd {
namespace {

using std::size_t;

/// Rejects a queue whose device has no shared virtual memory.
Queue &svm_queue(cl_command_queue handle) {
  Queue &queue = Queue::from(handle);
  require(queue.device.svm(), CL_INVALID_OPERATION);
  return queue;
}

std::shared_ptr<Svm> required_svm(Queue &queue, const void *pointer) {
  std::shared_ptr<Svm> svm = Svm::at(*queue.context, pointer);
  require(svm != nullptr, CL_INVALID_VALUE);
  return svm;
}

/// A storage over the program's own memory, for the length of one command.
std::shared_ptr<exec::Storage> over_host(const Queue &queue, const void *start, size_t size) {
  return std::make_shared<exec::Storage>(queue.context->engine, size, const_cast<void *>(start));
}

void *allocate_svm(cl_context handle, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  Context &context = Context::from(handle);
  exec::Device &device = context.member_with(&exec::DeviceInfo::svm);
  require((flags & ~(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY)) == 0 &&
              std::popcount(flags) <= 1 && std::popcount(alignment) <= 1 && size > 0 &&
              size <= device.info().largest_allocation,
          CL_INVALID_VALUE);
  // The default suits every type, and drivers may copy a buffer's memory that has less.
  const auto svm = std::make_shared<Svm>(context.engine, device, size,
                                         alignment > sizeof(cl_long16) ? alignment : 0);
  const exec::Lock lock(context.mutex());
  context.has_had_svm = true;
  return (context.svm[svm->start()] = svm)->start();
}

void free_svm(cl_context handle, void *pointer) {
  Context &context = Context::from(handle);
  exec::Lock lock(context.mutex());
  const auto last_reference = context.svm.extract(pointer);
  lock.unlock();
}

using FreeFunction = void(CL_CALLBACK *)(cl_command_queue, cl_uint, void **, void *);

void enqueue_svm_free(cl_command_queue handle, cl_uint number, void **pointers,
                      FreeFunction function, void *data, cl_uint count, const cl_event *list,
                      cl_event *result) {
  Queue &queue = svm_queue(handle);
  require((number == 0) == (pointers == nullptr), CL_INVALID_VALUE);
  using Task = std::function<void()>;
  auto task = std::make_unique<Task>([=, context = queue.context->handle(),
                                      all = std::vector(pointers, pointers + number)]() mutable {
    if (function != nullptr) return function(handle, number, all.data(), data);
    for (void *pointer : all) entry<free_svm>(context, pointer);
  });
  cl_event marker = nullptr;
  queue.enqueue_marker({CL_COMMAND_SVM_FREE, "free", {count, list, &marker}});
  const std::shared_ptr<Event> event = Event::from(marker).shared_from_this();
  if (result != nullptr)
    *result = marker;
  else
    Event::release(marker);
  const auto run = [](cl_event, cl_int status, void *kept) {
    const std::unique_ptr<Task> own(static_cast<Task *>(kept));
    if (status == CL_COMPLETE) (*own)();
  };
  event->add_callback({CL_COMPLETE, run, task.release()});
  queue.watch(event);
}

void copy_svm(cl_command_queue handle, cl_bool blocking, void *to, const void *from, size_t size,
              cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = svm_queue(handle);
  const Request request{CL_COMMAND_SVM_MEMCPY, "copy", {count, list, result}, blocking != CL_FALSE};
  if (size == 0) return queue.enqueue_marker(request);
  require(to != nullptr && from != nullptr, CL_INVALID_VALUE);
  const auto out = reinterpret_cast<std::uintptr_t>(to),
             in = reinterpret_cast<std::uintptr_t>(from);
  require(std::max(in, out) - std::min(in, out) >= size, CL_MEM_COPY_OVERLAP);
  const auto source = Svm::unless_mapped(*queue.context, from, size);
  const auto target = Svm::unless_mapped(*queue.context, to, size);
  const exec::Slab read = exec::contiguous(source ? source->offset_of(from) : 0, size);
  const exec::Slab written = exec::contiguous(target ? target->offset_of(to) : 0, size);
  const auto enqueue = [&](auto transfer) {
    enqueue_into(target.get(), queue, request, std::move(transfer));
  };
  if (!target)
    enqueue(exec::Read(source ? source->share() : over_host(queue, from, size), read,
                       static_cast<std::byte *>(to), written));
  else if (!source)
    enqueue(exec::Write(target->share(), written, static_cast<const std::byte *>(from), read));
  else
    enqueue(exec::Copy(source->share(), read, target->share(), written));
}

void fill_svm(cl_command_queue handle, void *pointer, const void *pattern, size_t pattern_size,
              size_t size, cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = svm_queue(handle);
  require(pattern != nullptr && std::has_single_bit(pattern_size) &&
              pattern_size <= sizeof(cl_long16) &&
              reinterpret_cast<std::uintptr_t>(pointer) % pattern_size == 0 &&
              size % pattern_size == 0,
          CL_INVALID_VALUE);
  const Request request{CL_COMMAND_SVM_MEMFILL, "fill", {count, list, result}};
  if (size == 0) return queue.enqueue_marker(request);
  require(pointer != nullptr, CL_INVALID_VALUE);
  const auto svm = Svm::unless_mapped(*queue.context, pointer, size);
  queue.enqueue(request, [&](exec::Command &command) {
    // Without a device, host memory is filled where it is.
    command.placement.device = svm ? std::optional(svm->device().index()) : std::nullopt;
    exec::run(exec::Fill(svm ? svm->share() : over_host(queue, pointer, size),
                         exec::contiguous(svm ? svm->offset_of(pointer) : 0, size),
                         {static_cast<const std::byte *>(pattern), pattern_size}),
              command);
  });
}

void map_svm(cl_command_queue handle, cl_bool blocking, cl_map_flags flags, void *pointer,
             size_t size, cl_uint count, const cl_event *list, cl_event *result) {
  Queue &queue = svm_queue(handle);
  require(size > 0, CL_INVALID_VALUE);
  const auto svm = required_svm(queue, pointer);
  svm->map(queue, {CL_COMMAND_SVM_MAP, "map", {count, list, result}, blocking != CL_FALSE},
           svm->locate(pointer, size), flags);
}

void unmap_svm(cl_command_queue handle, void *pointer, cl_uint count, const cl_event *list,
               cl_event *result) {
  Queue &queue = svm_queue(handle);
  required_svm(queue, pointer)
      ->unmap(queue, {CL_COMMAND_SVM_UNMAP, "unmap", {count, list, result}}, pointer);
}

/// A hint that clcl does without, since the memory has only one device.
void migrate_svm(cl_command_queue handle, cl_uint number, const void **pointers,
                 const size_t *sizes, cl_mem_migration_flags flags, cl_uint count,
                 const cl_event *list, cl_event *result) {
  Queue &queue = svm_queue(handle);
  require(number > 0 && pointers != nullptr &&
              (flags & ~(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)) ==
                  0,
          CL_INVALID_VALUE);
  for (cl_uint i = 0; i < number; ++i)
    required_svm(queue, pointers[i])->locate(pointers[i], sizes != nullptr ? sizes[i] : 0);
  queue.enqueue_marker({CL_COMMAND_SVM_MIGRATE_MEM, "migrate", {count, list, result}});
}

} // namespace

void install_svm(cl_icd_dispatch &table) {
  table.clSVMAlloc = [](cl_context context, cl_svm_mem_flags flags, size_t size,
                        cl_uint alignment) {
    cl_int code = CL_SUCCESS;
    void *const memory = entry<allocate_svm>(context, flags, size, alignment, &code);
    if (code != CL_SUCCESS)
      refused(reinterpret_cast<const void *>(dispatch_table().clSVMAlloc), code);
    return memory;
  };
  table.clSVMFree = [](cl_context context, void *pointer) { entry<free_svm>(context, pointer); };
  table.clEnqueueSVMFree = entry<enqueue_svm_free>;
  table.clEnqueueSVMMemcpy = entry<copy_svm>;
  table.clEnqueueSVMMemFill = entry<fill_svm>;
  table.clEnqueueSVMMap = entry<map_svm>;
  table.clEnqueueSVMUnmap = entry<unmap_svm>;
  table.clEnqueueSVMMigrateMem = entry<migrate_svm>;
}

} // namespace clcl::icd
