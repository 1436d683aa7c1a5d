#pragma once

#include "frontend/preprocess.hpp"

#include <functional>

namespace clang {
class ASTContext;
}

namespace llvm {
class Module;
}

namespace clcl::frontend {

/// Compiles preprocessed text and calls `use` with its syntax tree, whose main file is that text,
/// and with its `spir64` IR, as emitted for `-O1` with line tables and before any pass. Both die
/// on return. Diagnostics go to standard error and quote the user's files. Throws `SourceError`.
void parse(const Preprocessed &source, const Options &options,
           const std::function<void(clang::ASTContext &, llvm::Module &)> &use);

} // namespace clcl::frontend
