// Preprocessed text as tokens, for the edits that the syntax tree has no places for.
#pragma once

#include "rewrite/edits.hpp"

#include <set>
#include <span>

namespace clang {
class LangOptions;
}

namespace clcl::rewrite {

struct Token {
  Span span;
  std::string_view text;
  bool is_word = false; ///< An identifier or a keyword.
};

struct Directive {
  Span span;                 ///< Without the line's end.
  std::vector<Token> tokens; ///< After the `#`.

  /// Whether its first tokens are `words`.
  bool starts_with(std::initializer_list<std::string_view> words) const;
  /// The tokens of a pragma that can name variables and enumerators, as in `#pragma unroll N`.
  std::span<const Token> operands() const;
};

struct Tokens {
  Tokens() = default;
  /// The tokens refer to `text`.
  Tokens(const std::string &text, const clang::LangOptions &language);

  /// The index of the first token that starts at or after `offset`.
  std::size_t index_at(std::size_t offset) const;
  /// From `index` on, the first comma, semicolon or closing bracket that no bracket encloses.
  std::size_t item_end(std::size_t index) const;
  /// The first token of the declaration that the token at `index` is an early part of.
  std::size_t declaration_start(std::size_t index) const;
  /// The first token from `index` on that is no part of an `__attribute__((...))`.
  std::size_t skip_attributes(std::size_t index) const;
  /// The offsets of the words that name attributes, such as `aligned`.
  std::set<std::size_t> attribute_names() const;
  std::span<const Directive> directives_in(Span span) const;

  std::vector<Token> code;
  std::vector<Directive> directives;
};

} // namespace clcl::rewrite
