// The reasons against splitting that the runtime acts on. How they begin is part of the format.
#pragma once

#include "metadata/program.hpp"

namespace clcl::metadata {

/// It is given before any other, since it ties all of a program's launches to one device.
inline constexpr std::string_view own_variable_reason = "program-scope variable";
/// It is given only if there is no other, since it hides no effect from the footprints.
inline constexpr std::string_view atomic_result_reason = "the result of an atomic";

inline bool has_reason(const Kernel &kernel, std::string_view reason) {
  return kernel.reason && kernel.reason->starts_with(reason);
}

} // namespace clcl::metadata
