#pragma once

#include "metadata/footprint.hpp"

#include <string>

namespace clcl::test {

/// The kernels of `source`, a file named `k.cl`, after the front end, the analysis and JSON.
std::vector<metadata::Kernel> analysed(const std::string &source, unsigned language_version = 120);

/// `values` has one number for each parameter: the size of a buffer, or the bytes of a value.
std::vector<metadata::Argument> arguments_for(const metadata::Kernel &kernel,
                                              const std::vector<std::int64_t> &values);

} // namespace clcl::test
