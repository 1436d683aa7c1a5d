#pragma once

#include <string_view>

namespace clcl::analysis {

/// Whether inline assembly, as LLVM spells it, only computes with its operands: it has nothing but
/// arithmetic and exchange between lanes, in PTX or for AMD's GPUs or x86. Anything else may touch
/// memory or tell where the work-group lies in the command that runs it.
bool only_computes(std::string_view assembly);

} // namespace clcl::analysis
