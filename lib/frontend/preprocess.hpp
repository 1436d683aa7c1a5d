#pragma once

#include "frontend/files.hpp"
#include "frontend/options.hpp"
#include "metadata/trailer.hpp"

#include <memory>

namespace clang {
class CompilerInstance;
}

namespace clcl::frontend {

/// Where a token of the preprocessed text came from.
struct TokenOrigin {
  std::uint32_t offset = 0;   ///< In `Preprocessed::text`.
  std::uint32_t location = 0; ///< An encoded location of `Preprocessed::compiler`.
};

struct Preprocessed {
  /// Self-contained OpenCL C. Its only directives are `#line`, `#pragma`, and `#undef` of what a
  /// driver may define. The only macros left in it are OpenCL's own.
  std::string text;
  /// The device macros that the source tested or used, sorted by name.
  std::vector<metadata::DeviceMacro> device_macros;
  metadata::Identifiers identifiers;
  std::shared_ptr<Inputs> inputs;
  /// By ascending offset.
  std::vector<TokenOrigin> origins;
  /// Holds the user's files, so that later diagnostics can quote them.
  std::shared_ptr<clang::CompilerInstance> compiler;
};

/// Inlines includes and resolves conditionals and the user's macros. Diagnostics go to standard
/// error. Throws `UsageError` and `SourceError`.
Preprocessed preprocess(const Source &source, const Options &options);

/// A line for each time that the source reaches an `#include` that names its file through macros:
/// the operand without white space, a space, and the name in its quotes or angle brackets. Errors
/// in the source do not end the list. Sets `inputs`. Throws `UsageError`.
std::string list_computed_includes(const Source &source, const Options &options, Inputs &inputs);

/// Reports an error at the user's token that is at `offset` in the text, and throws `SourceError`.
[[noreturn]] void reject_source(const Preprocessed &source, std::size_t offset,
                                const std::string &message);

} // namespace clcl::frontend
