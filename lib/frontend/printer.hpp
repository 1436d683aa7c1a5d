#pragma once

#include "frontend/preprocess.hpp"

#include <clang/Lex/Token.h>
#include <clang/Lex/TokenConcatenation.h>
#include <llvm/ADT/DenseMap.h>

namespace clcl::frontend {

/// A C string literal that holds any bytes.
std::string string_literal(std::string_view bytes);

/// Writes tokens back as source, each on the line and in the file that it came from.
class Printer {
public:
  /// Appends to the text and the origins of `output`.
  Printer(const clang::Preprocessor &preprocessor, Preprocessed &output);

  void print(const clang::Token &token);

  /// Starts a line with `#` and `text`. The tokens printed until `end_line` join that line.
  void begin_directive(clang::SourceLocation location, std::string_view text);

  /// Ends the current line of output, unless it is empty.
  void end_line();

  /// Where the token stands in its file, or the outermost macro that it came from.
  clang::SourceLocation position_of(clang::SourceLocation token);

private:
  void move_to(clang::SourceLocation location);
  bool at_line_start() const;
  void note_origin(clang::SourceLocation location);

  const clang::Preprocessor &preprocessor_;
  Preprocessed &output_;
  clang::TokenConcatenation concatenation_;
  clang::Token previous_{};
  clang::Token before_previous_{};
  /// The positions of recent expansions, since Clang would follow each to its root.
  llvm::DenseMap<clang::FileID, clang::SourceLocation> expansions_;
  /// The position of the last token that was printed.
  clang::SourceLocation position_;
  std::string file_;
  unsigned line_ = 0;
  bool in_directive_ = false;
};

} // namespace clcl::frontend
