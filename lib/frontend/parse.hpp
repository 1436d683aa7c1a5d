#pragma once

#include "frontend/preprocess.hpp"

namespace clang {
class ASTContext;
}

namespace clcl::frontend {

/// A syntax tree. It reports through the `Preprocessed` that it came from, which must outlive it.
struct Parsed {
  std::shared_ptr<Inputs> inputs; ///< Only for `compiler` to write to.
  std::shared_ptr<clang::CompilerInstance> compiler;

  /// The syntax tree, whose main file is the preprocessed text.
  clang::ASTContext &tree() const;
  /// Whether a driver may have a function of this name, in any version of the language.
  bool is_builtin(std::string_view name) const;
};

/// A function with a built-in's name overloads it, and replaces only the version that has the same
/// parameters. Diagnostics go to standard error and quote the user's files. Throws `SourceError`.
Parsed parse(const Preprocessed &source, const Options &options);

} // namespace clcl::frontend
