#pragma once

#include "frontend/preprocess.hpp"

namespace clang {
class ASTContext;
}

namespace clcl::frontend {

/// It reports through the `Preprocessed` that it came from, which must outlive it.
struct Parsed {
  std::shared_ptr<Inputs> inputs; ///< Only for `compiler` to write to.
  std::shared_ptr<clang::CompilerInstance> compiler;

  /// Its main file is the preprocessed text.
  clang::ASTContext &tree() const;
};

/// Diagnostics go to standard error and quote the user's files. Throws `SourceError`.
Parsed parse(const Preprocessed &source, const Options &options);

} // namespace clcl::frontend
