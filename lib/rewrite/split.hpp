#pragma once

#include "analysis/names.hpp"
#include "frontend/preprocess.hpp"
#include "metadata/program.hpp"

namespace clcl::rewrite {

struct SplitProgram {
  std::string source; ///< Without a trailer.
  metadata::Program metadata;
  metadata::Identifiers identifiers;
  std::vector<analysis::SourceNames> names; ///< For each of the kernels.
};

/// Analyses the kernels and gives them the parameters of `metadata::Kernel::rewritten`, so that a
/// chunk of work-groups computes what it would in the undivided launch. A kernel that cannot be
/// changed stays as it is, with a reason. Throws `frontend::SourceError`.
SplitProgram split(const frontend::Preprocessed &source, const frontend::Options &options);

} // namespace clcl::rewrite
