#pragma once

#include "metadata/program.hpp"

#include <optional>
#include <string>

namespace clcl::metadata {

/// The first index or width that makes the kernel unsafe to evaluate, in words, if there is one.
std::optional<std::string> find_defect(const Kernel &kernel);

} // namespace clcl::metadata
