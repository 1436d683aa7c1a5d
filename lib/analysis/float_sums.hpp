// OpenCL 1.2 has no atomic addition of floats, so programs make one from a loop of
// compare-and-exchange.
#pragma once

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace clcl::analysis {

/// Finds the loops in a flattened kernel that do nothing but add to a float or a double until the
/// exchange succeeds, and whose old values go nowhere else.
void mark_float_sums(llvm::Function &kernel);

/// Whether the instruction is the exchange of such a loop, or fetches the value that it expects.
bool is_in_float_sum(const llvm::Instruction &instruction);

} // namespace clcl::analysis
