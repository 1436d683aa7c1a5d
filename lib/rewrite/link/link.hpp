#pragma once

#include "rewrite/split.hpp"

namespace clcl::rewrite {

struct LinkInput {
  frontend::Source source;
  frontend::Options options;
};

/// Makes one source that means what `units`, of which there is at least one, would when compiled
/// separately and linked, and splits it. Kernels are described as they were written. Adds the files
/// that it looks for to `inputs`. Throws `frontend::UsageError` or `frontend::SourceError`, also
/// for sources that a driver may link but one source cannot express.
SplitProgram link(std::span<const LinkInput> units, frontend::Inputs &inputs);

} // namespace clcl::rewrite
