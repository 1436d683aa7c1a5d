#pragma once

#include "frontend/parse.hpp"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace clcl::frontend {

/// The most nodes of the syntax tree that are turned into IR.
inline constexpr std::uint64_t most_generated_nodes = 1'500'000;

struct Code {
  std::shared_ptr<llvm::LLVMContext> context;
  /// For `spir64`, as emitted for `-O1` with line tables and before any pass.
  std::shared_ptr<llvm::Module> module;
  /// The kernels that were left out of the module because of `most_generated_nodes`.
  std::set<std::string> omitted;
};

/// The IR of the kernels and of the functions that they call by name. Throws `SourceError`.
Code generate_code(const Parsed &program);

} // namespace clcl::frontend
