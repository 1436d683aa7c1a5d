#pragma once

#include "frontend/files.hpp"
#include "frontend/options.hpp"

#include <memory>

namespace clang {
class CompilerInstance;
class DiagnosticConsumer;
} // namespace clang

namespace clcl::frontend {

/// Sets Clang up for `spir64`, up to a preprocessor that has not yet entered `source`. It accepts
/// the types and functions of every extension: refusing them is up to a device. Diagnostics go to
/// `consumer`, which then has to apply `-Werror` itself, or else to standard error. The files that
/// it looks for are noted in `inputs`, which must outlive it. Throws `UsageError`.
std::unique_ptr<clang::CompilerInstance>
create_compiler(const Source &source, const Options &options, Inputs &inputs,
                std::unique_ptr<clang::DiagnosticConsumer> consumer);

/// Gives a compiler of any language its preprocessor. It must have its diagnostics and its target.
void create_preprocessor(clang::CompilerInstance &compiler, const Source &source, Inputs &inputs,
                         llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk);

/// Parses the main file into `compiler.getASTContext()`, under the limit on types.
void build_syntax_tree(clang::CompilerInstance &compiler);

} // namespace clcl::frontend
