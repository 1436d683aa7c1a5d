// `clcl_platform()`: the compound platform for a program that links clcl.
#include "api/platform.hpp"

#include "api/imports.hpp"
#include "exec/drivers/discovery.hpp"
#include "exec/system/process.hpp"

#include <bit>
#include <dlfcn.h>
#include <fmt/core.h>

namespace clcl::detail {
namespace {

cl_platform_id load_platform() {
  const std::filesystem::path path = exec::module_folder() / exec::icd_file_name;
  void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void *lookup = library != nullptr ? dlsym(library, "clGetExtensionFunctionAddress") : nullptr;
  if (lookup == nullptr)
    throw exec::Error(CL_INVALID_PLATFORM,
                      fmt::format("cannot load the compound platform: {}", dlerror()));
  const auto list = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(
      reinterpret_cast<void *(*)(const char *)>(lookup)("clIcdGetPlatformIDsKHR"));
  cl_platform_id platform = nullptr;
  exec::check(list(1, &platform, nullptr), "listing the compound platform");
  return platform;
}

bool is_compound(cl_platform_id platform) { return platform == compound_platform(); }

bool is_compound(const cl_context_properties *properties) {
  for (; properties != nullptr && properties[0] != 0; properties += 2)
    if (properties[0] == CL_CONTEXT_PLATFORM)
      return is_compound(std::bit_cast<cl_platform_id>(properties[1]));
  return false;
}

/// Stands in for the loader's function of one slot, whose first parameter names a platform.
template <auto Slot, class Type = decltype(Slot)> struct Detour;

template <auto Slot, class Result, class First, class... Rest>
struct Detour<Slot, Result (*cl_icd_dispatch::*)(First, Rest...)> {
  static inline Result (*loader)(First, Rest...) = nullptr;

  static Result call(First first, Rest... rest) {
    return (is_compound(first) ? exec::driver(compound_platform()).*Slot : loader)(first, rest...);
  }

  static void install(void *library, const char *name) {
    loader = reinterpret_cast<decltype(loader)>(dlsym(library, name));
    if (loader != nullptr) redirect_imports(name, reinterpret_cast<void *>(&call));
  }
};

/// A loader passes most calls on through the handle's own dispatch table. In these, ocl-icd first
/// refuses a platform that it has not loaded itself, and it loads none once it has been called.
void bypass_loader_checks() {
  void *loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (loader == nullptr) return;
  Detour<&cl_icd_dispatch::clCreateContext>::install(loader, "clCreateContext");
  Detour<&cl_icd_dispatch::clCreateContextFromType>::install(loader, "clCreateContextFromType");
  Detour<&cl_icd_dispatch::clUnloadPlatformCompiler>::install(loader, "clUnloadPlatformCompiler");
}

} // namespace

cl_platform_id compound_platform() {
  static const cl_platform_id platform = [] {
    cl_platform_id loaded = load_platform();
    bypass_loader_checks();
    return loaded;
  }();
  return platform;
}

} // namespace clcl::detail
