// Finds lists that grow through an atomic counter, as in `list[atomic_inc(length)] = item`.
#pragma once

#include "metadata/expression.hpp"

#include <map>

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace clcl::analysis {

class Builder;
class Translator;

/// The part that one access plays in a list, with the fields' meanings from `metadata::Access`.
struct Appending {
  metadata::ExprId slot = 0;
  std::vector<metadata::ExprId> guards = {}; ///< For a store.
};
using Appends = std::map<const llvm::Instruction *, Appending>;

/// The increments of a counter at a fixed place whose result does nothing but place stores, each of
/// which follows it unless a limit that is fixed for the launch has been reached; and those stores.
Appends find_appends(llvm::Function &kernel, Translator &translator, Builder &builder);

} // namespace clcl::analysis
