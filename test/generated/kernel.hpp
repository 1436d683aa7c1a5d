// Random integer kernels whose result does not depend on the order of their work-items.
#pragma once

#include "draft.hpp"

namespace clcl::test {

/// Returns the source of the draft's kernel and its helpers, and leaves its parameters in the
/// draft. Each work-item folds what it loads into a hash, which decides what it stores.
std::string write_kernel(Draft &draft);

} // namespace clcl::test
