#pragma once

#include "frontend/preprocess.hpp"

#include <clang/Lex/Token.h>
#include <clang/Lex/TokenConcatenation.h>

namespace clcl::frontend {

/// Writes tokens back as source, each on the line and in the file that it came from.
class Printer {
public:
  /// Appends to the text and the origins of `output`.
  Printer(const clang::Preprocessor &preprocessor, Preprocessed &output);

  void print(const clang::Token &token);

  /// Starts a line with `#` and `text`. The tokens printed until `end_line` join that line.
  void begin_directive(clang::SourceLocation location, std::string_view text);

  /// Does nothing at the start of a line.
  void end_line();

private:
  void move_to(clang::SourceLocation location);
  bool at_line_start() const;
  void note_origin(clang::SourceLocation location);

  const clang::Preprocessor &preprocessor_;
  Preprocessed &output_;
  clang::TokenConcatenation concatenation_;
  clang::Token previous_{};
  clang::Token before_previous_{};
  /// Where the last token stands, or the macro that it came from, in its file.
  clang::SourceLocation position_;
  std::string file_;
  unsigned line_ = 0;
  bool in_directive_ = false;
};

} // namespace clcl::frontend
