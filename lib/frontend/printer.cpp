#include "frontend/printer.hpp"

#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>
#include <llvm/Support/Path.h>

namespace clcl::frontend {
namespace {

/// A longer gap is bridged with `#line`.
constexpr unsigned most_blank_lines = 3;

std::string string_literal(llvm::StringRef text) {
  std::string literal = "\"";
  for (const char c : text) {
    // Two question marks could start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) literal += '\\';
    if (static_cast<unsigned char>(c) < ' ')
      literal += fmt::format("\\{:03o}", static_cast<int>(c));
    else
      literal += c;
  }
  return literal + '"';
}

} // namespace

Printer::Printer(const clang::Preprocessor &preprocessor, Preprocessed &output)
    : preprocessor_(preprocessor), output_(output), concatenation_(preprocessor) {}

void Printer::print(const clang::Token &token) {
  if (!in_directive_) move_to(token.getLocation());
  std::string &text = output_.text;
  if (at_line_start())
    text.append(preprocessor_.getSourceManager().getExpansionColumnNumber(position_) - 1, ' ');
  else if (token.hasLeadingSpace() || token.isAtStartOfLine() ||
           previous_.is(clang::tok::unknown) ||
           concatenation_.AvoidConcat(before_previous_, previous_, token))
    text += ' ';
  note_origin(token.getLocation());
  llvm::SmallString<64> buffer;
  const char *punctuator = clang::tok::getPunctuatorSpelling(token.getKind());
  text += punctuator ? llvm::StringRef(punctuator) : preprocessor_.getSpelling(token, buffer);
  before_previous_ = previous_;
  previous_ = token;
}

void Printer::begin_directive(clang::SourceLocation location, std::string_view text) {
  end_line();
  move_to(location);
  note_origin(location);
  output_.text += '#';
  output_.text += text;
  previous_.startToken();
  in_directive_ = true;
}

void Printer::end_line() {
  in_directive_ = false;
  if (at_line_start()) return;
  output_.text += '\n';
  ++line_;
  position_ = {};
}

void Printer::move_to(clang::SourceLocation location) {
  const clang::SourceManager &sources = preprocessor_.getSourceManager();
  const clang::SourceLocation position = sources.getExpansionLoc(location);
  if (position == position_) return;
  const clang::PresumedLoc place = sources.getPresumedLoc(position);
  const llvm::StringRef file = llvm::sys::path::remove_leading_dotslash(place.getFilename());
  const unsigned line = place.getLine();
  if (file == file_ && line >= line_ && line - line_ <= most_blank_lines + 1) {
    output_.text.append(line - line_, '\n');
  } else {
    end_line();
    output_.text += file == file_ ? fmt::format("#line {}\n", line)
                                  : fmt::format("#line {} {}\n", line, string_literal(file));
    file_ = file;
  }
  line_ = line;
  position_ = position;
}

bool Printer::at_line_start() const { return output_.text.empty() || output_.text.back() == '\n'; }

void Printer::note_origin(clang::SourceLocation location) {
  output_.origins.push_back(
      {static_cast<std::uint32_t>(output_.text.size()), location.getRawEncoding()});
}

} // namespace clcl::frontend
