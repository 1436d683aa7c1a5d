// The one set of predefined macros under which a source is resolved for every device.
#pragma once

#include "frontend/options.hpp"

namespace clcl::frontend {

using MacroValues = std::map<std::string, std::string, std::less<>>;

/// Clang's `opencl-c-base.h`, marked as a system header: OpenCL's own types and macros.
std::string base_header();

/// The macros that describe the device and are defined: its version, byte order, extensions, ...
MacroValues defined_device_macros(const Options &options);

/// Whether `name` has the form of an extension or of an optional feature of OpenCL C 3.0.
bool is_extension_macro(std::string_view name);

/// Whether `name` depends on the device, be it defined or not.
bool is_device_macro(std::string_view name, const Options &options);

/// Source that defines the language's macros and the device's, and no vendor's or processor's.
std::string predefined_macros(const Options &options);

/// Whether a macro of `predefined_macros` must reach the driver unexpanded, because its value is
/// the vendor's to choose.
bool stays_by_name(std::string_view name, const Options &options);

} // namespace clcl::frontend
