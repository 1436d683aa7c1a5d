#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clcl::rewrite::spread {

/// OpenCL's function for one of the C library's, or for the built-in behind a macro of `math.h`. It
/// gives the same value if the arguments have C's types and the result is converted to C's type.
std::optional<std::string> device_function(std::string_view name);

} // namespace clcl::rewrite::spread
