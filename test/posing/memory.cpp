#include "memory.hpp"

#include "scheduler.hpp"

#include <atomic>
#include <cstring>
#include <set>

namespace clcl::posing {
namespace {

using Triple = std::array<std::size_t, 3>;

/// Never zero, and another for each allocation, so that unwritten bytes do not agree by luck.
unsigned char garbage() {
  static std::atomic<unsigned> allocations = 0;
  return 0x81 + allocations++ % 0x7E;
}

/// The real object gets a copy of whatever the host gives.
cl_mem_flags real_flags(cl_mem_flags flags) {
  return (flags & ~(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)) |
         ((flags & CL_MEM_USE_HOST_PTR) != 0 ? CL_MEM_COPY_HOST_PTR : 0);
}

/// The starts of shared virtual memory. Use it only while a `Real` lives.
std::set<void *> &svm_starts() {
  static auto &starts = *new std::set<void *>;
  return starts;
}

void *allocate_svm(cl_context, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
  const Real real;
  void *start = real->cl.clSVMAlloc(real->context, flags, size, alignment);
  if (start != nullptr) svm_starts().insert(std::memset(start, garbage(), size));
  return start;
}

void free_svm(cl_context, void *start) {
  const Real real;
  svm_starts().erase(start);
  real->cl.clSVMFree(real->context, start);
}

void map_svm(const Ref<Queue> &queue, cl_bool blocking, cl_map_flags, void *, std::size_t,
             cl_uint count, const cl_event *list, cl_event *event) {
  submit(queue, CL_COMMAND_SVM_MAP, {count, list, event}, nullptr, blocking != CL_FALSE);
}

void unmap_svm(const Ref<Queue> &queue, void *, cl_uint count, const cl_event *list,
               cl_event *event) {
  submit(queue, CL_COMMAND_SVM_UNMAP, {count, list, event}, nullptr);
}

cl_mem create_buffer(const Ref<Context> &context, cl_mem_flags flags, std::size_t size, void *host,
                     cl_int *) {
  const auto buffer = make_object<Memory>(context);
  const Real real;
  buffer->real = create_real<&Table::clCreateBuffer>(
      real->context, svm_starts().contains(host) ? flags : real_flags(flags), size, host);
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) buffer->host = static_cast<std::byte *>(host);
  if (host == nullptr) {
    const std::vector<unsigned char> pattern(size % 128 == 0 ? 128 : 1, garbage());
    run_real<&Table::clEnqueueFillBuffer>(buffer->real, pattern.data(), pattern.size(), 0, size);
  }
  return hand_out(buffer);
}

cl_mem create_sub_buffer(const Ref<Memory> &parent, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *region, cl_int *) {
  const auto buffer = make_object<Memory>(parent->context);
  buffer->real = create_real<&Table::clCreateSubBuffer>(parent->real, flags, type, region);
  buffer->parent = parent;
  if (parent->host != nullptr)
    buffer->host = parent->host + static_cast<const cl_buffer_region *>(region)->origin;
  return hand_out(buffer);
}

Triple extent_of(const cl_image_desc &image) {
  switch (image.image_type) {
  case CL_MEM_OBJECT_IMAGE1D_ARRAY: return {image.image_width, image.image_array_size, 1};
  case CL_MEM_OBJECT_IMAGE2D: return {image.image_width, image.image_height, 1};
  case CL_MEM_OBJECT_IMAGE2D_ARRAY:
    return {image.image_width, image.image_height, image.image_array_size};
  case CL_MEM_OBJECT_IMAGE3D: return {image.image_width, image.image_height, image.image_depth};
  default: return {image.image_width, 1, 1};
  }
}

cl_mem create_image(const Ref<Context> &context, cl_mem_flags flags, const cl_image_format *format,
                    const cl_image_desc *description, void *host, cl_int *) {
  const auto image = make_object<Memory>(context);
  cl_image_desc shape = *description;
  if (shape.buffer != nullptr) {
    image->parent = Ref<Memory>(shape.buffer);
    shape.buffer = image->parent->real;
  }
  image->real =
      create_real<&Table::clCreateImage>(Real()->context, real_flags(flags), format, &shape, host);
  if (host == nullptr && !image->parent) {
    const Triple origin{}, extent = extent_of(shape);
    const std::vector<unsigned char> pixels(extent[0] * extent[1] * extent[2] * sizeof(cl_uint4),
                                            garbage());
    run_real<&Table::clEnqueueWriteImage>(image->real, CL_TRUE, origin.data(), extent.data(), 0, 0,
                                          pixels.data());
  }
  return hand_out(image);
}

void image_formats(const Ref<Context> &, cl_mem_flags flags, cl_mem_object_type type, cl_uint room,
                   cl_image_format *formats, cl_uint *count) {
  const Real real;
  check(real->cl.clGetSupportedImageFormats(real->context, flags, type, room, formats, count));
}

cl_sampler create_sampler(const Ref<Context> &context, cl_bool normalized,
                          cl_addressing_mode addressing, cl_filter_mode filter, cl_int *) {
  const auto sampler = make_object<Sampler>(context);
  sampler->real =
      create_real<&Table::clCreateSampler>(Real()->context, normalized, addressing, filter);
  return hand_out(sampler);
}

void memory_info(const Ref<Memory> &memory, cl_mem_info name, std::size_t room, void *value,
                 std::size_t *needed) {
  require(name == CL_MEM_SIZE || name == CL_MEM_TYPE || name == CL_MEM_OFFSET, CL_INVALID_VALUE);
  check(Real()->cl.clGetMemObjectInfo(memory->real, name, room, value, needed));
}

void image_info(const Ref<Memory> &image, cl_image_info name, std::size_t room, void *value,
                std::size_t *needed) {
  if (name == CL_IMAGE_BUFFER) return Answer{room, value, needed}(image->parent.get());
  check(Real()->cl.clGetImageInfo(image->real, name, room, value, needed));
}

void set_destructor(const Ref<Memory> &memory, void (*call)(cl_mem, void *), void *data) {
  const std::lock_guard lock(memory->mutex);
  memory->on_destruction.emplace_back(
      [call, data, handle = reinterpret_cast<cl_mem>(memory.get())] { call(handle, data); });
}

/// `capture` gives what a command has to keep of an argument, and `restore` the real driver's
/// argument. Host memory is not kept.
template <class T> T capture(const Queue &, T value) { return value; }
Triple capture(const Queue &, const std::size_t *three) { return {three[0], three[1], three[2]}; }
std::shared_ptr<Memory> capture(const Queue &queue, cl_mem handle) {
  std::shared_ptr<Memory> memory = Ref<Memory>(handle);
  require(memory->context == queue.context, CL_INVALID_CONTEXT);
  return memory;
}
template <class T> T restore(const T &value) { return value; }
const std::size_t *restore(const Triple &three) { return three.data(); }
cl_mem restore(const std::shared_ptr<Memory> &memory) { return memory->real; }
const void *restore(const std::vector<char> &bytes) { return bytes.data(); }

std::vector<char> copy_of(const void *bytes, std::size_t size) {
  return {static_cast<const char *>(bytes), static_cast<const char *>(bytes) + size};
}

/// Has the real driver run the same command later. Only then does it check the ranges.
template <auto Slot, class... Arguments>
void defer(const Ref<Queue> &queue, cl_command_type type, const Ordering &ordering, bool blocking,
           Arguments... arguments) {
  const auto kept = std::tuple(capture(*queue, std::move(arguments))...);
  const auto run = [](const auto &...values) { run_real<Slot>(restore(values)...); };
  submit(
      queue, type, ordering, [kept, run] { std::apply(run, kept); }, blocking);
}

template <auto Slot, cl_command_type Type, class... Arguments>
void defer_as_given(cl_command_queue queue, Arguments... arguments) {
  constexpr std::size_t own = sizeof...(Arguments) - 3;
  const std::tuple all(arguments...);
  const Ordering ordering{std::get<own>(all), std::get<own + 1>(all), std::get<own + 2>(all)};
  bool blocking = false;
  if constexpr (std::is_same_v<std::tuple_element_t<1, std::tuple<Arguments...>>, cl_bool>)
    blocking = std::get<1>(all) != CL_FALSE;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    defer<Slot>(queue, Type, ordering, blocking, std::get<I>(all)...);
  }(std::make_index_sequence<own>());
}

template <auto Slot, cl_command_type Type, class... Arguments>
cl_int deferred(cl_command_queue queue, Arguments... arguments) {
  return entry<defer_as_given<Slot, Type, Arguments...>, cl_int>(queue, arguments...);
}

/// As OpenCL 1.2 allows, a blocking write returns once it has a copy of the bytes.
void write_buffer(const Ref<Queue> &queue, cl_mem buffer, cl_bool blocking, std::size_t offset,
                  std::size_t size, const void *host, cl_uint count, const cl_event *list,
                  cl_event *event) {
  constexpr auto slot = &Table::clEnqueueWriteBuffer;
  if (blocking == CL_FALSE)
    return defer<slot>(queue, CL_COMMAND_WRITE_BUFFER, {count, list, event}, false, buffer, CL_TRUE,
                       offset, size, host);
  submit(queue, CL_COMMAND_MARKER, {count, list, nullptr}, nullptr, true, 0);
  defer<slot>(queue, CL_COMMAND_WRITE_BUFFER, {0, nullptr, event}, false, buffer, CL_TRUE, offset,
              size, copy_of(host, size));
  scheduler::flush(*queue);
}

void fill_buffer(const Ref<Queue> &queue, cl_mem buffer, const void *pattern, std::size_t length,
                 std::size_t offset, std::size_t size, cl_uint count, const cl_event *list,
                 cl_event *event) {
  defer<&Table::clEnqueueFillBuffer>(queue, CL_COMMAND_FILL_BUFFER, {count, list, event}, false,
                                     buffer, copy_of(pattern, length), length, offset, size);
}

void fill_image(const Ref<Queue> &queue, cl_mem image, const void *color, const std::size_t *origin,
                const std::size_t *region, cl_uint count, const cl_event *list, cl_event *event) {
  defer<&Table::clEnqueueFillImage>(queue, CL_COMMAND_FILL_IMAGE, {count, list, event}, false,
                                    image, copy_of(color, sizeof(cl_uint4)), origin, region);
}

void *map_buffer(const Ref<Queue> &queue, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                 std::size_t offset, std::size_t size, cl_uint count, const cl_event *list,
                 cl_event *event, cl_int *) {
  constexpr std::size_t page = 4096;
  const std::shared_ptr<Memory> buffer = capture(*queue, handle);
  Memory::Mapping mapping{offset, size, flags};
  if (buffer->host == nullptr) {
    mapping.bytes.reset(std::aligned_alloc(page, (size / page + 1) * page), std::free);
    require(mapping.bytes != nullptr, CL_MAP_FAILURE);
    std::memset(mapping.bytes.get(), garbage(), size);
  }
  void *start = mapping.bytes ? mapping.bytes.get() : buffer->host + offset;
  const auto fetch = [buffer, mapping, start] {
    if ((mapping.flags & CL_MAP_WRITE_INVALIDATE_REGION) == 0)
      run_real<&Table::clEnqueueReadBuffer>(buffer->real, CL_TRUE, mapping.offset, mapping.size,
                                            start);
  };
  submit(queue, CL_COMMAND_MAP_BUFFER, {count, list, event}, fetch, blocking != CL_FALSE);
  const std::lock_guard lock(buffer->mutex);
  buffer->mappings.emplace(start, std::move(mapping));
  return start;
}

void unmap(const Ref<Queue> &queue, cl_mem handle, void *start, cl_uint count, const cl_event *list,
           cl_event *event) {
  const std::shared_ptr<Memory> buffer = capture(*queue, handle);
  std::unique_lock lock(buffer->mutex);
  const auto node = buffer->mappings.extract(start);
  lock.unlock();
  require(!node.empty(), CL_INVALID_VALUE);
  submit(queue, CL_COMMAND_UNMAP_MEM_OBJECT, {count, list, event},
         [buffer, start, mapping = node.mapped()] {
           if (mapping.flags != CL_MAP_READ)
             run_real<&Table::clEnqueueWriteBuffer>(buffer->real, CL_TRUE, mapping.offset,
                                                    mapping.size, start);
         });
}

} // namespace

#define POSING_DEFER(name, type) table.name = deferred<&Table::name, type>

void add_memory_entries(Table &table) {
  table.clCreateBuffer = entry<create_buffer>;
  table.clCreateSubBuffer = entry<create_sub_buffer>;
  table.clCreateImage = entry<create_image>;
  table.clGetSupportedImageFormats = entry<image_formats>;
  table.clGetMemObjectInfo = entry<memory_info>;
  table.clGetImageInfo = entry<image_info>;
  table.clSetMemObjectDestructorCallback = entry<set_destructor>;
  table.clRetainMemObject = entry<retain<Memory>>;
  table.clReleaseMemObject = entry<release<Memory>>;
  table.clCreateSampler = entry<create_sampler>;
  table.clRetainSampler = entry<retain<Sampler>>;
  table.clReleaseSampler = entry<release<Sampler>>;
  table.clEnqueueWriteBuffer = entry<write_buffer>;
  table.clEnqueueFillBuffer = entry<fill_buffer>;
  table.clEnqueueFillImage = entry<fill_image>;
  table.clEnqueueMapBuffer = entry<map_buffer>;
  table.clEnqueueUnmapMemObject = entry<unmap>;
  table.clSVMAlloc = allocate_svm;
  table.clSVMFree = free_svm;
  table.clEnqueueSVMMap = entry<map_svm>;
  table.clEnqueueSVMUnmap = entry<unmap_svm>;
  POSING_DEFER(clEnqueueReadBuffer, CL_COMMAND_READ_BUFFER);
  POSING_DEFER(clEnqueueReadBufferRect, CL_COMMAND_READ_BUFFER_RECT);
  POSING_DEFER(clEnqueueWriteBufferRect, CL_COMMAND_WRITE_BUFFER_RECT);
  POSING_DEFER(clEnqueueCopyBuffer, CL_COMMAND_COPY_BUFFER);
  POSING_DEFER(clEnqueueCopyBufferRect, CL_COMMAND_COPY_BUFFER_RECT);
  POSING_DEFER(clEnqueueReadImage, CL_COMMAND_READ_IMAGE);
  POSING_DEFER(clEnqueueWriteImage, CL_COMMAND_WRITE_IMAGE);
  POSING_DEFER(clEnqueueCopyImage, CL_COMMAND_COPY_IMAGE);
  POSING_DEFER(clEnqueueCopyBufferToImage, CL_COMMAND_COPY_BUFFER_TO_IMAGE);
  POSING_DEFER(clEnqueueCopyImageToBuffer, CL_COMMAND_COPY_IMAGE_TO_BUFFER);
}

#undef POSING_DEFER

} // namespace clcl::posing
