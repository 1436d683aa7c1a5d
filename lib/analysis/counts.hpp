#pragma once

#include "metadata/counts.hpp"

#include <llvm/ADT/DenseMap.h>

namespace llvm {
class Function;
}

namespace clcl::analysis {

using KnownCounts = llvm::DenseMap<const llvm::Function *, metadata::Counts>;

/// Counts the instructions of a function in SSA form. A function that it calls counts once for each
/// call, unless the call closes a cycle. `known` serves all the kernels of a program.
metadata::Counts count_instructions(const llvm::Function &kernel, KnownCounts &known);

} // namespace clcl::analysis
