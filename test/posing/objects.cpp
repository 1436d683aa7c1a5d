#include "objects.hpp"

#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <unordered_map>
#include <vector>

namespace clcl::posing {
namespace {

struct Registry {
  std::mutex mutex;
  /// With the number of the program's references.
  std::unordered_map<const void *, std::pair<std::shared_ptr<Object>, unsigned>> objects;
};

// Neither is ever destroyed, since programs release objects from their static destructors.
Registry &registry = *new Registry;
std::recursive_mutex &real_mutex = *new std::recursive_mutex;

RealDriver open_real_driver() {
  const char *name = std::getenv("POSING_DRIVER");
  if (name == nullptr) name = "libpocl.so.2";
  void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  void *lookup = library != nullptr ? dlsym(library, "clGetExtensionFunctionAddress") : nullptr;
  if (lookup == nullptr) {
    std::fprintf(stderr, "posing driver: %s\n", dlerror());
    throw Failure{CL_PLATFORM_NOT_FOUND_KHR};
  }
  const auto list_platforms = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(
      reinterpret_cast<void *(*)(const char *)>(lookup)("clIcdGetPlatformIDsKHR"));
  cl_platform_id platform = nullptr;
  check(list_platforms(1, &platform, nullptr));
  RealDriver real{**reinterpret_cast<Table **>(platform)};

  // The last one, so that a test can have the first to itself.
  cl_uint count = 0;
  check(real.cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count));
  std::vector<cl_device_id> devices(count);
  check(real.cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr));
  real.device = devices.back();
  cl_int status = CL_SUCCESS;
  real.context = real.cl.clCreateContext(nullptr, 1, &real.device, nullptr, nullptr, &status);
  check(status);
  real.queue = real.cl.clCreateCommandQueue(real.context, real.device, 0, &status);
  check(status);
  return real;
}

} // namespace

void Answer::bytes(const void *data, std::size_t size) const {
  require(value == nullptr || room >= size, CL_INVALID_VALUE);
  if (value != nullptr) std::memcpy(value, data, size);
  if (needed != nullptr) *needed = size;
}

std::uint64_t setting(const char *variable, std::uint64_t otherwise) {
  const char *text = std::getenv(variable);
  return text != nullptr && *text != '\0' ? std::stoull(text) : otherwise;
}

Real::Real() : lock_(real_mutex) {}

const RealDriver *Real::operator->() const {
  static const RealDriver real = open_real_driver();
  return &real;
}

std::shared_ptr<Object> find_object(const void *handle) {
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.objects.find(handle);
  return found != registry.objects.end() ? found->second.first : nullptr;
}

void add_reference(std::shared_ptr<Object> object) {
  const std::lock_guard lock(registry.mutex);
  auto &[owner, references] = registry.objects[object.get()];
  owner = std::move(object);
  ++references;
}

// The caller owns the object too, so no destructor runs under the mutex.
void drop_reference(const Object *object) {
  const std::lock_guard lock(registry.mutex);
  if (--registry.objects.at(object).second == 0) registry.objects.erase(object);
}

} // namespace clcl::posing
