// How far pragmas reach, and keeping those of one source from the source that is put after it.
#pragma once

#include "rewrite/tokens.hpp"

#include <optional>

namespace clcl::rewrite {

/// Whether the directive, inside a function, must come before all statements of its block.
bool must_open_block(const Directive &directive);

/// Whether a directive still counts after the function that it stands in.
bool outlasts_function(const Directive &directive);

struct FunctionBody {
  Span extent;       ///< With the braces.
  unsigned line = 0; ///< Of the opening brace.
};

struct Confinement {
  std::vector<Edit> edits;
  /// Directives that have to follow the text.
  std::string resets;
  /// A pragma that would still change later code.
  std::optional<Span> leaking;
  /// A pragma at file scope that only some driver may know.
  std::optional<Span> unknown;
};

/// Keeps a source's pragmas from the code after it, which may then use more extensions and draw
/// other warnings but means the same. `bodies` are those of all its functions, in order.
Confinement confine_pragmas(const Tokens &tokens, std::span<const FunctionBody> bodies);

} // namespace clcl::rewrite
