#pragma once

#include "metadata/program.hpp"

namespace clcl::analysis {

/// Makes the kernel cheap to evaluate: drops guards that cannot narrow an access, accesses that
/// others cover, and unused expressions, and puts accesses with the same guards together.
void tidy(metadata::Kernel &kernel);

} // namespace clcl::analysis
