#include "icd/memory.hpp"

#include "icd/kernel.hpp"
#include "icd/svm.hpp"

#include <bit>

namespace clcl::icd {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_mem_flags host_access =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags placement =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

cl_mem create_buffer_with_properties(cl_context owner, const cl_mem_properties *given,
                                     cl_mem_flags flags, std::size_t size, void *data) {
  Context &context = Context::from(owner);
  auto properties = memory_properties(given);
  check_memory_flags(flags, data);
  // A member for which it is too large works on parts of it, or sits out.
  require(size > 0 && size <= context.device().primary().largest_allocation,
          CL_INVALID_BUFFER_SIZE);
  const auto memory =
      make_memory(context, flags, Volume::linear(0, size), data, Volume::linear(0, size));
  memory->properties = std::move(properties);
  return memory->hand_out();
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void *data) {
  return create_buffer_with_properties(context, nullptr, flags, size, data);
}

/// Whether the primary's driver takes a sub-buffer at `origin`. Some take less alignment than they
/// ask for. No other member matters, since a rewritten kernel takes any offset.
bool takes_origin(const Context &context, std::size_t origin) {
  const exec::Device &primary = context.engine->primary();
  const cl_buffer_region region{origin % primary.info().alignment, 1};
  if (region.origin == 0) return true;
  const auto whole = exec::create("allocating on " + primary.label(), primary.cl().clCreateBuffer,
                                  primary.context(), CL_MEM_READ_WRITE, region.origin + 1, nullptr);
  return exec::Owned<cl_mem>(primary.cl().clCreateSubBuffer(whole.get(), CL_MEM_READ_WRITE,
                                                            CL_BUFFER_CREATE_TYPE_REGION, &region,
                                                            nullptr)) != nullptr;
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *info) {
  Memory &parent = Memory::from(handle);
  require(!parent.image && !parent.parent, CL_INVALID_MEM_OBJECT);
  require(type == CL_BUFFER_CREATE_TYPE_REGION && info != nullptr, CL_INVALID_VALUE);
  const auto [origin, size] = *static_cast<const cl_buffer_region *>(info);
  require(size > 0, CL_INVALID_BUFFER_SIZE);
  parent.locate_bytes(origin, size);
  const auto memory = make_view(parent, flags, {origin, origin + size});
  require(takes_origin(*parent.context, origin), CL_MISALIGNED_SUB_BUFFER_OFFSET);
  return memory->hand_out();
}

void release_memory(cl_mem handle) {
  if (Memory::abandoned(handle)) return;
  const std::shared_ptr<Memory> memory = Memory::from(handle).shared_from_this();
  if (memory->references() == 1 && !memory->parent && !memory->has_views && !memory->svm)
    memory->storage->orphan();
  Memory::release(handle);
  if (memory->references() == 0 && memory->kept) Kernel::drop_kept_buffers(*memory->context);
}

void get_memory_info(const Answer &answer, cl_mem handle, cl_mem_info name) {
  Memory &memory = Memory::from(handle);
  switch (name) {
  case CL_MEM_TYPE:
    return answer.as<cl_mem_object_type>(memory.image ? memory.image->type()
                                                      : CL_MEM_OBJECT_BUFFER);
  case CL_MEM_FLAGS: return answer.as<cl_mem_flags>(memory.flags);
  case CL_MEM_SIZE: return answer.as<std::size_t>(memory.range.size());
  case CL_MEM_HOST_PTR: return answer.as<void *>(memory.host_pointer);
  case CL_MEM_MAP_COUNT: {
    const exec::Lock lock(memory.context->mutex());
    return answer.as<cl_uint>(memory.mappings.size());
  }
  case CL_MEM_REFERENCE_COUNT: return answer.as<cl_uint>(memory.references());
  case CL_MEM_CONTEXT: return answer.as<cl_context>(memory.context->handle());
  case CL_MEM_ASSOCIATED_MEMOBJECT:
    return answer.as<cl_mem>(memory.parent ? memory.parent->handle() : nullptr);
  case CL_MEM_OFFSET:
    return answer.as<std::size_t>(
        memory.image || !memory.parent ? 0 : memory.range.begin - memory.parent->range.begin);
  case CL_MEM_USES_SVM_POINTER: return answer.as<cl_bool>(memory.svm != nullptr);
  case CL_MEM_PROPERTIES: return answer.list(memory.properties);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void set_memory_destructor_callback(cl_mem handle, void(CL_CALLBACK *callback)(cl_mem, void *),
                                    void *data) {
  Memory &memory = Memory::from(handle);
  require(callback != nullptr, CL_INVALID_VALUE);
  const exec::Lock lock(memory.context->mutex());
  memory.on_destruction.add([=] { callback(handle, data); });
}

} // namespace

Memory::~Memory() {
  // A callback may free the program's memory, which a kernel uses until the storage has gone.
  if (storage && !parent) exec::outlast_transfers(*storage);
  image.reset();
  storage.reset();
  svm.reset();
  on_destruction.run();
}

Memory &Memory::buffer(cl_mem handle, const Context &context) {
  Memory &memory = from(handle);
  require(!memory.image, CL_INVALID_MEM_OBJECT);
  require(memory.context.get() == &context, CL_INVALID_CONTEXT);
  return memory;
}

Memory &Memory::image_in(cl_mem handle, const Context &context) {
  Memory &memory = from(handle);
  require(memory.image != nullptr, CL_INVALID_MEM_OBJECT);
  require(memory.context.get() == &context, CL_INVALID_CONTEXT);
  return memory;
}

Volume Memory::locate(Volume box) const {
  require(box.end() <= range.size(), CL_INVALID_VALUE);
  box.offset += range.begin;
  return box;
}

Volume Memory::locate_bytes(std::uint64_t offset, std::uint64_t size) const {
  require(offset <= range.size() && size <= range.size(), CL_INVALID_VALUE);
  return locate(Volume::linear(offset, size));
}

void Memory::require_host_access(bool reads, bool writes) const {
  const cl_mem_flags forbidding = CL_MEM_HOST_NO_ACCESS | (reads ? CL_MEM_HOST_WRITE_ONLY : 0) |
                                  (writes ? CL_MEM_HOST_READ_ONLY : 0);
  require((flags & forbidding) == 0, CL_INVALID_OPERATION);
}

void check_memory_flags(cl_mem_flags flags, const void *host_pointer) {
  require((flags & ~(kernel_access | host_access | placement)) == 0 &&
              std::popcount(flags & kernel_access) <= 1 &&
              std::popcount(flags & host_access) <= 1 &&
              ((flags & CL_MEM_USE_HOST_PTR) == 0 || (flags & placement) == CL_MEM_USE_HOST_PTR),
          CL_INVALID_VALUE);
  require(((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0) ==
              (host_pointer != nullptr),
          CL_INVALID_HOST_PTR);
}

std::vector<cl_mem_properties> memory_properties(const cl_mem_properties *given) {
  require(given == nullptr || *given == 0, CL_INVALID_PROPERTY);
  return copy_properties(given);
}

std::shared_ptr<Memory> make_memory(Context &context, cl_mem_flags flags, const Volume &layout,
                                    void *data, const Volume &host,
                                    std::shared_ptr<const exec::Image> image) {
  auto memory = std::make_shared<Memory>();
  memory->context = context.shared_from_this();
  memory->flags = flags != 0 ? flags : CL_MEM_READ_WRITE;
  memory->range = {0, layout.bytes()};
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
    memory->host_pointer = static_cast<std::byte *>(data);
    if (host.row_pitch != layout.row_pitch || host.slice_pitch != layout.slice_pitch)
      memory->padded = host;
    if (!image) memory->svm = Svm::at(context, data);
  }
  if (memory->svm) {
    memory->range = memory->svm->locate(data, layout.bytes(), CL_INVALID_BUFFER_SIZE);
    memory->storage = memory->svm->share();
    return memory;
  }
  std::byte *const external = memory->padded ? nullptr : memory->host_pointer;
  memory->storage = std::make_shared<exec::Storage>(context.engine, layout.bytes(), external);
  if (image) memory->storage->hold_as(std::move(image));
  if ((flags & CL_MEM_ALLOC_HOST_PTR) != 0) memory->storage->prefer_pinned();
  if (data != nullptr && external == nullptr) {
    const auto [to, from] = as_slabs(layout, host);
    exec::Frontier own;
    if (const auto svm = Svm::unless_mapped(context, data, host.end())) {
      exec::Slab shifted = from;
      shifted.rows.offset += svm->offset_of(data);
      exec::run(exec::Copy(svm->share(), shifted, memory->storage, to), {.queue = &own});
      context.engine->order().wait(own);
    } else {
      exec::run(exec::Write(memory->storage, to, static_cast<const std::byte *>(data), from),
                {.queue = &own});
    }
  }
  return memory;
}

std::shared_ptr<Memory> make_view(Memory &parent, cl_mem_flags flags, plan::Range part) {
  require((flags & placement) == 0, CL_INVALID_VALUE);
  check_memory_flags(flags, nullptr);
  for (const cl_mem_flags group : {kernel_access, host_access}) {
    const cl_mem_flags inherited = parent.flags & group;
    const cl_mem_flags asked = flags & group;
    require(asked == 0 || asked == inherited || inherited == 0 || inherited == CL_MEM_READ_WRITE ||
                asked == CL_MEM_HOST_NO_ACCESS,
            CL_INVALID_VALUE);
    if (asked == 0) flags |= inherited;
  }
  auto memory = std::make_shared<Memory>();
  memory->context = parent.context;
  memory->parent = parent.shared_from_this();
  parent.has_views = true;
  memory->flags = flags | (parent.flags & placement);
  memory->storage = parent.storage;
  memory->svm = parent.svm;
  memory->range = {parent.range.begin + part.begin, parent.range.begin + part.end};
  if (parent.host_pointer != nullptr) memory->host_pointer = parent.host_pointer + part.begin;
  return memory;
}

void install_memory(cl_icd_dispatch &table) {
  table.clCreateBuffer = entry<create_buffer>;
  table.clCreateBufferWithProperties = entry<create_buffer_with_properties>;
  table.clCreateSubBuffer = entry<create_sub_buffer>;
  table.clRetainMemObject = entry<Memory::retain>;
  table.clReleaseMemObject = entry<release_memory>;
  table.clGetMemObjectInfo = info_entry<get_memory_info>;
  table.clSetMemObjectDestructorCallback = entry<set_memory_destructor_callback>;
}

} // namespace clcl::icd
