#include "skeletons/function.hpp"

#include <algorithm>
#include <cctype>
#include <fmt/core.h>
#include <span>

namespace clcl::skeletons {
namespace {

using Token = std::string_view;
using Tokens = std::span<const Token>;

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

/// Without space, comments and directives.
std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  bool in_directive = false;
  for (std::size_t at = 0; at < text.size();) {
    const Token token = text.substr(at, token_end(text, at) - at);
    at += token.size();
    if (token == "#" || token == "\n") in_directive = token == "#";
    if (!in_directive && std::isspace(static_cast<unsigned char>(token[0])) == 0 &&
        token[0] != '\\' && !token.starts_with("//") && !token.starts_with("/*"))
      tokens.push_back(token);
  }
  return tokens;
}

bool among(Token token, std::initializer_list<Token> words) {
  return std::ranges::find(words, token) != words.end();
}

/// The position after the token at `at`, or after the brackets that it opens.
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

std::string spell(Tokens tokens, std::initializer_list<Token> left_out) {
  std::string text;
  for (const Token token : tokens)
    if (!among(token, left_out)) text.append(text.empty() ? "" : " ").append(token);
  return text;
}

Parameter read_parameter(Tokens tokens) {
  const auto bracket = std::ranges::find(tokens, "[");
  const bool array = bracket != tokens.end();
  tokens = tokens.first(bracket - tokens.begin());
  if (tokens.empty()) return {};
  const Tokens type = tokens.first(tokens.size() - 1);
  return {std::string(tokens.back()), spell(type, {"restrict"}) + (array ? " *" : ""),
          spell(type, {"*", "const", "volatile", "restrict", "global", "__global", "constant",
                       "__constant", "local", "__local", "private", "__private"}),
          array || std::ranges::find(type, "*") != type.end(),
          std::ranges::any_of(type, [](Token token) {
            return among(token, {"global", "__global", "constant", "__constant"});
          })};
}

/// From all that comes before a body.
std::optional<Function> read_head(Tokens head) {
  std::size_t open = 0;
  while (open < head.size() && after(head, open) != head.size()) open = after(head, open);
  if (open < 2 || open >= head.size() || head[open] != "(" || head.back() != ")" ||
      std::ranges::find(head, "=") != head.end())
    return std::nullopt;
  Function function{std::string(head[open - 1]),
                    spell(head.first(open - 1), {"static", "inline", "extern", "const"})};
  const Tokens list = head.subspan(open + 1, head.size() - open - 2);
  if (list.size() == 1 && list[0] == "void") return function;
  for (std::size_t first = 0, at = 0; first < list.size(); first = ++at) {
    while (at < list.size() && list[at] != ",") at = after(list, at);
    function.parameters.push_back(read_parameter(list.subspan(first, at - first)));
  }
  return function;
}

} // namespace

std::optional<Function> find_function(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  const auto offset = [&](std::size_t i) { return std::size_t(tokens[i].data() - text.data()); };
  std::optional<Function> last;
  for (std::size_t first = 0, at = 0; at < tokens.size();) {
    const std::size_t next = after(tokens, at);
    if (tokens[at] == ";") first = next;
    if (tokens[at] == "{")
      if (auto found = read_head(without_attributes(Tokens(tokens).subspan(first, at - first)))) {
        last = std::move(found);
        last->begin = offset(first);
        last->body = offset(at);
        last->end = offset(next - 1) + 1;
        first = next;
      }
    at = next;
  }
  return last;
}

std::vector<std::string> find_members(std::string_view text, std::string_view type) {
  const std::vector<Token> tokens = without_attributes(tokenize(text));
  if (type.starts_with("struct ")) type.remove_prefix(7);
  std::vector<std::string> members;
  for (std::size_t open = 0, end = 0; open < tokens.size() && members.empty(); open = end) {
    end = after(tokens, open);
    if (tokens[open] != "{" || open < 2 || end == tokens.size() ||
        (tokens[open - 1] != "struct" && tokens[open - 2] != "struct") ||
        (tokens[open - 1] != type && tokens[end] != type))
      continue;
    for (std::size_t at = open + 1; at + 1 < end; at = after(tokens, at))
      if (in_word(tokens[at][0]) && among(tokens[at + 1], {",", ";", "["}))
        members.emplace_back(tokens[at]);
  }
  return members;
}

std::size_t shared_declarations(std::string_view other, std::string_view text) {
  const std::vector<Token> all = tokenize(text);
  const std::vector<Token> others = tokenize(other);
  const Tokens tokens(all.begin(), std::ranges::mismatch(all, others).in1);
  std::size_t end = 0;
  for (std::size_t at = 0, next = 0; at < tokens.size(); at = next) {
    next = after(all, at);
    const bool body = tokens[at] == "{" && at != 0 && tokens[at - 1] == ")";
    if (next <= tokens.size() && (tokens[at] == ";" || body))
      end = tokens[next - 1].data() + 1 - text.data();
  }
  return end;
}

std::string quote(std::string_view text, std::string_view label, std::size_t begin,
                  std::size_t end) {
  return fmt::format("#line {} \"{}\"\n{}\n\n#line 1 \"<skeleton>\"\n",
                     1 + std::ranges::count(text.substr(0, begin), '\n'), label,
                     text.substr(begin, end - begin));
}

} // namespace clcl::skeletons
