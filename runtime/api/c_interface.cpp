// The C interface, on top of the C++ one.
#include "api/platform.hpp"
#include "api/state.hpp"

#include <algorithm>
#include <pthread.h>

struct ClclContext {
  clcl::Context context;
};
struct ClclKernel {
  clcl::Kernel kernel;
};
struct ClclBuffer {
  clcl::Buffer buffer;
};

namespace {

/// Programs make calls from static destructors, by when the thread's own objects are gone. The
/// value of a key lasts until its thread ends, and that of the exiting thread for good.
std::string &last_error() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void *text) { delete static_cast<std::string *>(text); });
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new std::string);
  return *static_cast<std::string *>(pthread_getspecific(key));
}

template <class Function> cl_int status_of(Function function) noexcept {
  try {
    clcl::detail::translated(function);
    return CL_SUCCESS;
  } catch (const clcl::Error &error) {
    last_error() = error.what();
    return error.code();
  }
}

template <class T> T &required(T *pointer, const char *name, cl_int code = CL_INVALID_VALUE) {
  if (pointer == nullptr) throw clcl::Error(code, std::string("'") + name + "' is null");
  return *pointer;
}

/// Stores a new handle, or null if `make` fails.
template <class Handle, class Make> cl_int create(Handle **result, const char *name, Make make) {
  return status_of([&] {
    required(result, name) = nullptr;
    *result = new Handle{make()};
  });
}

template <class Handle> cl_int release(Handle *handle) {
  delete handle;
  return CL_SUCCESS;
}

clcl::Range convert(const ClclRange &range) {
  const unsigned n = range.dimensions;
  if (n < 1 || n > 3)
    throw clcl::Error(CL_INVALID_WORK_DIMENSION,
                      "a range has 1 to 3 dimensions, not " + std::to_string(n));
  clcl::Range result{{range.global, range.global + n}, {}, {range.offset, range.offset + n}};
  if (std::any_of(range.local, range.local + n, [](std::size_t size) { return size != 0; }))
    result.local.assign(range.local, range.local + n);
  return result;
}

} // namespace

cl_platform_id clcl_platform(void) {
  cl_platform_id platform = nullptr;
  // To OpenCL, null means the default platform, so a program may go on without noticing.
  if (status_of([&] { platform = clcl::detail::compound_platform(); }) != CL_SUCCESS)
    clcl::exec::warn(last_error());
  return platform;
}

cl_int clcl_create_context(const char *devices, ClclContext **context) {
  return create(context, "context",
                [&] { return clcl::Context(clcl::devices(devices != nullptr ? devices : "")); });
}

cl_int clcl_create_kernel(ClclContext *context, const ClclSource *source, const char *options,
                          const char *name, ClclKernel **kernel) {
  return create(kernel, "kernel", [&] {
    const clcl::Program program(required(context, "context", CL_INVALID_CONTEXT).context,
                                required(source, "source"), options != nullptr ? options : "");
    return clcl::Kernel(program, &required(name, "name"));
  });
}

cl_int clcl_create_buffer(ClclContext *context, size_t size, const void *data,
                          ClclBuffer **buffer) {
  return create(buffer, "buffer", [&] {
    clcl::Buffer made(required(context, "context", CL_INVALID_CONTEXT).context, size);
    if (data != nullptr) made.write(data, size);
    return made;
  });
}

cl_int clcl_read_buffer(ClclBuffer *buffer, size_t offset, size_t size, void *data) {
  return status_of(
      [&] { required(buffer, "buffer", CL_INVALID_MEM_OBJECT).buffer.read(data, size, offset); });
}

cl_int clcl_write_buffer(ClclBuffer *buffer, size_t offset, size_t size, const void *data) {
  return status_of(
      [&] { required(buffer, "buffer", CL_INVALID_MEM_OBJECT).buffer.write(data, size, offset); });
}

cl_int clcl_run_kernel(ClclKernel *kernel, const ClclRange *range, const ClclArgument *arguments,
                       size_t argument_count, const char *schedule) {
  return status_of([&] {
    clcl::Kernel chosen = required(kernel, "kernel", CL_INVALID_KERNEL).kernel;
    if (schedule != nullptr) chosen = chosen.with(clcl::Schedule(schedule));
    if (argument_count != 0) required(arguments, "arguments");
    std::vector<clcl::Argument> converted;
    for (const ClclArgument &argument : std::span(arguments, argument_count))
      converted.push_back(argument.buffer != nullptr
                              ? clcl::Argument(argument.buffer->buffer)
                              : clcl::Argument(argument.value, argument.size));
    chosen.run(convert(required(range, "range")), converted);
  });
}

cl_int clcl_release_buffer(ClclBuffer *buffer) { return release(buffer); }
cl_int clcl_release_kernel(ClclKernel *kernel) { return release(kernel); }
cl_int clcl_release_context(ClclContext *context) { return release(context); }

const char *clcl_last_error(void) { return last_error().c_str(); }

#define CLCL_SPELL(number) #number
#define CLCL_DOTTED(major, minor, patch)                                                           \
  CLCL_SPELL(major) "." CLCL_SPELL(minor) "." CLCL_SPELL(patch)
static_assert(std::string_view(CLCL_VERSION) ==
                  CLCL_DOTTED(CLCL_VERSION_MAJOR, CLCL_VERSION_MINOR, CLCL_VERSION_PATCH),
              "clcl/version.h and the CMake project must have one version");

int clcl_version(void) { return CLCL_VERSION_NUMBER; }
