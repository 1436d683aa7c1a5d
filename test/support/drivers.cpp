#include "support/plain_opencl.hpp"

#include "support/drivers.hpp"
#include "support/scratch.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace clcl::test {

cl_device_id load_compound_device() {
  const std::filesystem::path path = program_folder() / "../lib/libclcl-icd.so";
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *symbol = library != nullptr ? dlsym(library, "clGetExtensionFunctionAddress") : nullptr;
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  const auto address_of = reinterpret_cast<void *(*)(const char *)>(symbol);
  const auto list_platforms =
      reinterpret_cast<decltype(&clGetPlatformIDs)>(address_of("clIcdGetPlatformIDsKHR"));

  // The loader goes first, as it does in a program.
  cl_uint listed = 0;
  clGetPlatformIDs(0, nullptr, &listed);
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (list_platforms(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS)
    throw std::runtime_error(path.string() + " offers no device");
  return device;
}

cl_icd_dispatch &open_dispatch_table(cl_device_id device) {
  // Every OpenCL object starts with a pointer to its driver's table.
  cl_icd_dispatch *table = *reinterpret_cast<cl_icd_dispatch **>(device);
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(table) % sysconf(_SC_PAGESIZE);
  if (mprotect(reinterpret_cast<char *>(table) - skew, skew + sizeof *table,
               PROT_READ | PROT_WRITE) != 0)
    throw std::system_error(errno, std::generic_category(), "opening the dispatch table");
  return *table;
}

} // namespace clcl::test
