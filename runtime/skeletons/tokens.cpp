#include "skeletons/tokens.hpp"

#include <algorithm>
#include <cctype>

namespace clcl::skeletons {
namespace {

bool in_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 128;
}

/// Where the word, comment, literal or other character at `at` ends.
std::size_t token_end(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  std::size_t size = 1;
  if (rest.starts_with("//")) {
    size = rest.find('\n');
  } else if (rest.starts_with("/*")) {
    size = std::min(rest.find("*/", 2), rest.size()) + 2;
  } else if (rest.starts_with("\\\n") || rest.starts_with("\\\r\n")) {
    size = rest.find('\n') + 1;
  } else if (rest[0] == '"' || rest[0] == '\'') {
    while (size < rest.size() && rest[size] != rest[0] && rest[size] != '\n')
      size += rest[size] == '\\' ? 2 : 1;
    size += size < rest.size() && rest[size] == rest[0] ? 1 : 0;
  } else if (in_word(rest[0])) {
    size = std::ranges::find_if_not(rest, in_word) - rest.begin();
  }
  return at + std::min(size, rest.size());
}

} // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  bool in_directive = false;
  for (std::size_t at = 0; at < text.size();) {
    const Token token = text.substr(at, token_end(text, at) - at);
    at += token.size();
    if (token == "\n") in_directive = false;
    if (std::isspace(static_cast<unsigned char>(token[0])) != 0 || token[0] == '\\' ||
        token.starts_with("//") || token.starts_with("/*"))
      continue;
    if (in_directive)
      tokens.back() = {tokens.back().begin(), token.end()};
    else
      tokens.push_back(token);
    in_directive = is_directive(tokens.back());
  }
  return tokens;
}

std::vector<Token> code_tokens(std::string_view text) {
  std::vector<Token> tokens = tokenize(text);
  std::erase_if(tokens, is_directive);
  return tokens;
}

bool is_word(Token token) { return in_word(token[0]); }

bool among(Token token, std::initializer_list<Token> words) {
  return std::ranges::find(words, token) != words.end();
}

std::size_t after(Tokens tokens, std::size_t at) {
  int depth = 0;
  do {
    if (among(tokens[at], {"(", "[", "{"})) ++depth;
    if (among(tokens[at], {")", "]", "}"})) --depth;
  } while (++at < tokens.size() && depth > 0);
  return at;
}

std::vector<Token> without_attributes(Tokens tokens) {
  std::vector<Token> kept;
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (tokens[i] == "__attribute__" && i + 1 < tokens.size())
      i = after(tokens, i + 1) - 1;
    else
      kept.push_back(tokens[i]);
  return kept;
}

} // namespace clcl::skeletons
