#pragma once

#include "metadata/counts.hpp"

namespace llvm {
class Function;
}

namespace clcl::analysis {

/// Counts the instructions of a function in SSA form. A function that it calls counts once for each
/// call, unless the call closes a cycle.
metadata::Counts count_instructions(const llvm::Function &kernel);

} // namespace clcl::analysis
