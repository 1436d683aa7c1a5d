// Brings a kernel into the form that is analysed: one function in SSA form, as far as affordable.
#pragma once

#include "analysis/effort.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <vector>

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace clcl::analysis {

/// The function with a body that the instruction calls, or null.
llvm::Function *defined_callee(const llvm::Instruction &instruction);

/// Inlines calls and promotes variables. It never drops, moves or invents an access to a buffer.
class Flattener {
public:
  explicit Flattener(Effort &effort) : effort_(effort) {}

  /// What is true of a function together with all that it calls.
  struct Summary {
    std::uint64_t own_size = 0;    ///< In instructions, without any call expanded.
    std::uint64_t size = 0;        ///< In instructions, with every call expanded.
    std::uint64_t inline_cost = 0; ///< In instructions, with the worthwhile calls expanded.
    bool touches_buffers = false;
    /// A call that closes a cycle, or null.
    const llvm::Instruction *recursion = nullptr;
  };

  /// Inlines the calls that matter, unless the kernel would grow too large, and promotes variables.
  void flatten(llvm::Function &kernel);
  /// Summarises the function, and puts it and all that it calls into SSA form.
  Summary summary(llvm::Function &function);
  /// `kernel`, then every function with a body that it can reach. Empty if there is not enough
  /// effort left to analyse them.
  std::vector<const llvm::Function *> functions_run_by(llvm::Function &kernel);

private:
  bool worth_inlining(llvm::Function &function);

  Effort &effort_;
  llvm::DenseMap<const llvm::Function *, Summary> summaries_;
  llvm::DenseSet<const llvm::Function *> callers_;
};

} // namespace clcl::analysis
