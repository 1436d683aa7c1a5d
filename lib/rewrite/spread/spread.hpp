#pragma once

#include "frontend/files.hpp"

#include <vector>

namespace clcl::rewrite::spread {

struct COptions {
  /// For Clang's driver, in order: `-D`, `-I`, `-std=`, ...
  std::vector<std::string> flags;
  /// Whether `_OPENMP` is defined.
  bool openmp = false;
};

/// Turns the `target spread` directives of a C file into kernels and calls of `<clcl/spread.h>`.
/// Diagnostics go to standard error. Throws `frontend::UsageError` and `frontend::SourceError`.
std::string rewrite(const frontend::Source &source, const COptions &options,
                    frontend::Inputs &inputs);

} // namespace clcl::rewrite::spread
