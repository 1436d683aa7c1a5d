#pragma once

#include "metadata/program.hpp"

#include <stdexcept>
#include <string>
#include <string_view>

namespace clcl::metadata {

/// Text that is not metadata of a version that this release knows. The message names the cause.
class FormatError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

std::string to_json(const Program &program);

/// Only the version, and each kernel's name and counts.
std::string counts_to_json(const Program &program);

/// Checks every index and width, so that the result is safe to evaluate. Throws `FormatError`.
Program from_json(std::string_view text);

} // namespace clcl::metadata
