#pragma once

#include "analysis/names.hpp"
#include "metadata/program.hpp"

#include <span>
#include <string>

namespace llvm {
class Module;
}

namespace clcl::analysis {

/// Adds accesses, hazards, counts, `addresses` and `uses_groups` to `kernels`, whose names and
/// parameters are set. A hazard that is already there stays. `module` is Clang's `spir64` output
/// for the preprocessed, not yet rewritten source, with line tables, as emitted for `-O1` before
/// any LLVM pass has run. It is left in no useful state. Sets the `loops` of `names`, which has an
/// element for each kernel.
void analyse(llvm::Module &module, std::span<metadata::Kernel> kernels,
             std::span<SourceNames> names);

/// Tells a person what the kernel reads and writes in each buffer and how that will merge, or
/// which line prevents splitting.
std::string explain(const metadata::Kernel &kernel, const SourceNames &names);

} // namespace clcl::analysis
