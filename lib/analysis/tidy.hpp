#pragma once

#include "analysis/names.hpp"
#include "metadata/program.hpp"

namespace clcl::analysis {

/// Makes the kernel cheap to evaluate: drops guards that cannot narrow an access, accesses that
/// others cover, and unused expressions, and puts accesses with the same guards together. If
/// it is still too large, its reads and then its writes are taken to go anywhere in their buffers.
/// The variables of `loops` follow their expressions, and are dropped with them.
void tidy(metadata::Kernel &kernel, std::span<SourceLoop> loops);

} // namespace clcl::analysis
