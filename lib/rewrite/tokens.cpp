#include "rewrite/tokens.hpp"

#include <algorithm>
#include <clang/Lex/Lexer.h>

namespace clcl::rewrite {
namespace {

bool starts_attribute(const Token &token) {
  return token.text == "__attribute__" || token.text == "__attribute";
}

} // namespace

bool Directive::starts_with(std::initializer_list<std::string_view> words) const {
  return tokens.size() >= words.size() &&
         std::ranges::equal(words, std::span(tokens).first(words.size()), {}, {}, &Token::text);
}

std::span<const Token> Directive::operands() const {
  if (starts_with({"pragma", "unroll"})) return std::span(tokens).subspan(2);
  if (starts_with({"pragma", "clang", "loop"}) || starts_with({"pragma", "GCC", "unroll"}))
    return std::span(tokens).subspan(3);
  return {};
}

Tokens::Tokens(const std::string &text, const clang::LangOptions &language) {
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  bool in_directive = false;
  for (clang::Token raw;;) {
    lexer.LexFromRawLexer(raw);
    if (raw.is(clang::tok::eof)) return;
    const Span span{lexer.getCurrentBufferOffset() - raw.getLength(), raw.getLength()};
    const Token token{span, std::string_view(text).substr(span.offset, span.length),
                      raw.is(clang::tok::raw_identifier)};
    if (raw.isAtStartOfLine()) in_directive = raw.is(clang::tok::hash);
    if (!in_directive) {
      code.push_back(token);
    } else if (raw.isAtStartOfLine()) {
      directives.push_back({span, {}});
    } else {
      directives.back().tokens.push_back(token);
      directives.back().span.length = span.end() - directives.back().span.offset;
    }
  }
}

std::size_t Tokens::index_at(std::size_t offset) const {
  return std::ranges::partition_point(
             code, [&](const Token &token) { return token.span.offset < offset; }) -
         code.begin();
}

std::size_t Tokens::item_end(std::size_t index) const {
  for (unsigned depth = 0; index + 1 < code.size(); ++index) {
    const std::string_view text = code[index].text;
    const bool closes = text == ")" || text == "]" || text == "}";
    if (depth == 0 && (closes || text == "," || text == ";")) break;
    if (closes) --depth;
    if (text == "(" || text == "[" || text == "{") ++depth;
  }
  return index;
}

std::size_t Tokens::declaration_start(std::size_t index) const {
  const auto is_boundary = [](std::string_view text) {
    return text == ";" || text == "{" || text == "}";
  };
  while (index > 0 && !is_boundary(code[index - 1].text)) --index;
  return index;
}

std::size_t Tokens::skip_attributes(std::size_t index) const {
  while (index + 2 < code.size() && starts_attribute(code[index])) index = item_end(index + 2) + 1;
  return index;
}

std::set<std::size_t> Tokens::attribute_names() const {
  std::set<std::size_t> offsets;
  for (std::size_t i = 0; i < code.size(); ++i)
    if (starts_attribute(code[i]))
      for (std::size_t at = i + 2; at + 1 < code.size() && code[at].text != ")";
           at = item_end(at + 1))
        offsets.insert(code[at + 1].span.offset);
  return offsets;
}

std::span<const Directive> Tokens::directives_in(Span span) const {
  const auto from = [&](std::size_t offset) {
    return std::ranges::partition_point(
        directives, [&](const Directive &directive) { return directive.span.offset < offset; });
  };
  return {from(span.offset), from(span.end())};
}

} // namespace clcl::rewrite
