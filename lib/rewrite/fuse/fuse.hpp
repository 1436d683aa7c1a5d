#pragma once

#include "frontend/files.hpp"
#include "frontend/options.hpp"
#include "metadata/fusion.hpp"

namespace clcl::rewrite {

struct FusionInput {
  frontend::Source source;
  frontend::Options options;
  std::string kernel;
};

struct FusedProgram {
  std::string source;
  metadata::Fusion metadata;
};

/// Makes one kernel, as `metadata::Fusion` describes it, whose work-groups run those of two
/// independent launches. Adds the files that it looks for to `inputs`. Throws
/// `frontend::UsageError` or `frontend::SourceError`; the message of a refusal starts with
/// "cannot fuse".
FusedProgram fuse(const std::array<FusionInput, 2> &kernels, const metadata::DeviceLimits &limits,
                  frontend::Inputs &inputs);

} // namespace clcl::rewrite
