#include "frontend/printer.hpp"

#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

namespace clcl::frontend {
namespace {

/// A longer gap is bridged with `#line`.
constexpr unsigned most_blank_lines = 3;
/// A long line that pragmas break up would otherwise grow quadratically.
constexpr unsigned most_indentation = 200;

} // namespace

std::string string_literal(std::string_view bytes) {
  std::string literal = "\"";
  for (const char c : bytes) {
    // Two question marks could start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) literal += '\\';
    if (c == '\n')
      literal += "\\n";
    else if (llvm::isPrint(c))
      literal += c;
    else
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

Printer::Printer(const clang::Preprocessor &preprocessor, Preprocessed &output)
    : preprocessor_(preprocessor), output_(output), concatenation_(preprocessor) {}

void Printer::print(const clang::Token &token) {
  if (!in_directive_) move_to(token.getLocation());
  std::string &text = output_.text;
  if (at_line_start()) {
    const unsigned column = preprocessor_.getSourceManager().getExpansionColumnNumber(position_);
    text.append(std::min(column - 1, most_indentation), ' ');
  } else if (token.hasLeadingSpace() || token.isAtStartOfLine() ||
             previous_.is(clang::tok::unknown) ||
             concatenation_.AvoidConcat(before_previous_, previous_, token)) {
    text += ' ';
  }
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

clang::SourceLocation Printer::position_of(clang::SourceLocation token) {
  if (token.isFileID()) return token;
  const clang::SourceManager &sources = preprocessor_.getSourceManager();
  const clang::FileID expansion = sources.getFileID(token);
  if (const auto known = expansions_.find(expansion); known != expansions_.end())
    return known->second;
  const clang::SourceLocation position =
      position_of(sources.getSLocEntry(expansion).getExpansion().getExpansionLocStart());
  constexpr unsigned most_remembered = 4096;
  if (expansions_.size() == most_remembered) expansions_.clear();
  return expansions_[expansion] = position;
}

void Printer::move_to(clang::SourceLocation location) {
  const clang::SourceManager &sources = preprocessor_.getSourceManager();
  const clang::SourceLocation position = position_of(location);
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
