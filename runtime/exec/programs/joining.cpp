#include "exec/programs/joining.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <vector>

namespace clcl::exec {
namespace {

using Tokens = std::vector<std::string_view>;

/// The directive, literal, word or single character with which `text` starts.
std::string_view first_token(std::string_view text) {
  if (text[0] == '#') return text.substr(0, text.find('\n'));
  std::size_t end = 1;
  if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    return text.substr(0, end + 1);
  }
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  while (in_word(text[0]) && end < text.size() && in_word(text[end])) ++end;
  return text.substr(0, end);
}

/// The declarations at file scope. A function's ends with its body, and any other with a semicolon.
std::vector<Tokens> declarations_in(std::string_view text) {
  std::vector<Tokens> all(1);
  int depth = 0;
  bool in_function = false;
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    text.remove_prefix(token.size());
    if (token[0] == '#' || std::isspace(static_cast<unsigned char>(token[0])) != 0) continue;
    Tokens &tokens = all.back();
    if (token == "{" && depth++ == 0) {
      // An attribute's parentheses may also precede the members of a type.
      const auto last_word = std::find_if(tokens.rbegin(), tokens.rend(), [](auto word) {
        return word == "=" || word == "struct" || word == "union" || word == "enum";
      });
      in_function = !tokens.empty() && tokens.back() == ")" &&
                    (last_word == tokens.rend() ||
                     (*last_word != "=" && *last_word.base() != "__attribute__"));
    }
    tokens.push_back(token);
    if (token == "}" ? --depth == 0 && in_function : token == ";" && depth == 0) all.emplace_back();
  }
  all.pop_back();
  return all;
}

/// Whether sources that each have this declaration can do with one. They cannot share a variable
/// of their own, and a function that they both export is an error.
bool can_be_shared(const Tokens &tokens) {
  const auto body = std::ranges::find(tokens, "{");
  const auto starts_with = [&](std::string_view word) {
    return std::find(tokens.begin(), body, word) != body;
  };
  if (std::find(body, tokens.end(), "static") != tokens.end()) return false;
  if (tokens.back() == "}") return starts_with("static") || starts_with("inline");
  return !starts_with("static") ||
         (!starts_with("*") && (starts_with("constant") || starts_with("__constant")));
}

} // namespace

std::string join_sources(std::span<const std::string> sources) {
  std::string joined;
  std::set<Tokens> earlier;
  for (const std::string &source : sources) {
    const std::size_t start = joined.size();
    joined += source + '\n';
    const std::vector<Tokens> declarations = declarations_in(source);
    for (const Tokens &tokens : declarations) {
      if (!earlier.contains(tokens) || !can_be_shared(tokens)) continue;
      for (const std::string_view token : tokens)
        joined.replace(start + (token.data() - source.data()), token.size(), token.size(), ' ');
    }
    earlier.insert(declarations.begin(), declarations.end());
  }
  return joined;
}

} // namespace clcl::exec
