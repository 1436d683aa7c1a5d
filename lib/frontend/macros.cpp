#include "frontend/macros.hpp"

#include <algorithm>
#include <array>
#include <fmt/core.h>

namespace clcl::frontend {
namespace {

using namespace std::string_view_literals;

constexpr std::array device_properties{
    "__OPENCL_VERSION__"sv, "__IMAGE_SUPPORT__"sv,
    "__ENDIAN_LITTLE__"sv,  "__EMBEDDED_PROFILE__"sv,
    "FP_FAST_FMA"sv,        "FP_FAST_FMAF"sv,
    "FP_FAST_FMA_HALF"sv,   "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE"sv};

/// Every device has these from OpenCL 1.1 on.
constexpr std::array core_extensions{
    "cl_khr_byte_addressable_store"sv, "cl_khr_global_int32_base_atomics"sv,
    "cl_khr_global_int32_extended_atomics"sv, "cl_khr_local_int32_base_atomics"sv,
    "cl_khr_local_int32_extended_atomics"sv};

/// What `-cl-ext=+all` stands for.
constexpr std::array known_extensions{
#define OPENCL_GENERIC_EXTENSION(name, ...) std::string_view(#name),
#include <clang/Basic/OpenCLExtensions.def>
};

constexpr std::array extension_prefixes{
    "cl_khr_"sv,   "cl_ext_"sv,    "cles_"sv,     "cl_amd_"sv,    "cl_arm_"sv,
    "cl_img_"sv,   "cl_intel_"sv,  "cl_nv_"sv,    "cl_pocl_"sv,   "cl_qcom_"sv,
    "cl_APPLE_"sv, "cl_altera_"sv, "cl_clang_"sv, "__opencl_c_"sv};

/// The header defines these through other macros, which a program may redefine.
constexpr std::array<std::array<std::string_view, 2>, 4> flattened_macros{
    {{"CHAR_MAX", "127"},
     {"CHAR_MIN", "(-128)"},
     {"FP_ILOGB0", "(-2147483647-1)"},
     {"FP_ILOGBNAN", "2147483647"}}};

MacroValues extension_macros(const Options &options) {
  MacroValues macros;
  if (options.language_version >= 110)
    for (const std::string_view name : core_extensions) macros.emplace(name, "1");
  for (const auto &[name, enabled] : options.extensions) {
    if (name != "all") {
      if (enabled)
        macros.emplace(name, "1");
      else
        macros.erase(name);
    } else if (enabled) {
      for (const std::string_view known : known_extensions)
        if (is_extension_macro(known)) macros.emplace(known, "1");
    } else {
      macros.clear();
    }
  }
  if (options.language_version < 300)
    std::erase_if(macros, [](const auto &macro) { return macro.first.starts_with("__opencl_c_"); });
  else
    macros.emplace("__opencl_c_int64", "1");
  return macros;
}

} // namespace

std::string base_header() {
  return "# 1 \"opencl-c-base.h\" 3\n"
#include "opencl-c-base.inc"
         "\n# 1 \"<built-in>\" 3\n";
}

MacroValues defined_device_macros(const Options &options) {
  MacroValues macros = extension_macros(options);
  macros["__OPENCL_VERSION__"] = std::to_string(std::max(120U, options.language_version));
  macros.emplace("__IMAGE_SUPPORT__", "1");
  macros.emplace("__ENDIAN_LITTLE__", "1");
  for (const auto &[name, value] : options.device_macros) {
    if (value)
      macros[name] = *value;
    else
      macros.erase(name);
  }
  return macros;
}

bool is_extension_macro(std::string_view name) {
  return std::ranges::any_of(extension_prefixes,
                             [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_device_macro(std::string_view name, const Options &options) {
  return is_extension_macro(name) || std::ranges::count(device_properties, name) != 0 ||
         options.device_macros.contains(std::string(name)) ||
         (name != "all" &&
          std::ranges::count(options.extensions, name, &ExtensionSwitch::name) != 0);
}

std::string predefined_macros(const Options &options) {
  std::string text = "# 1 \"<built-in>\" 3\n";
  const auto define = [&](std::string_view name, const auto &value) {
    text += fmt::format("#undef {0}\n#define {0} {1}\n", name, value);
  };
  define("__STDC__", 1);
  define("__STDC_VERSION__", "199901L");
  define("__OPENCL_C_VERSION__", options.language_version);
  for (const unsigned version : {100, 110, 120, 200, 300})
    define(fmt::format("CL_VERSION_{}_{}", version / 100, version / 10 % 10), version);
  if (std::ranges::count(options.driver_options, "-cl-fast-relaxed-math") != 0)
    define("__FAST_RELAXED_MATH__", 1);
  for (const auto &[name, value] : defined_device_macros(options)) define(name, value);
  // Left to the driver, so that the output does not depend on the clock.
  for (const char *name : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) define(name, name);
  text += base_header();
  for (const auto &[name, value] : flattened_macros) define(name, value);
  return text;
}

bool stays_by_name(std::string_view name, const Options &options) {
  // Only Clang's header promises these, so another driver may lack them.
  if (name == "NULL" || name == "MAX_WORK_DIM") return options.language_version >= 200;
  if (name == "__kernel_exec") return true;
  return !name.starts_with('_') && !name.starts_with("CL_VERSION_") &&
         !is_device_macro(name, options);
}

} // namespace clcl::frontend
