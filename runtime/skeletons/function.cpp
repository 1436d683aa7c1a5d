#include "skeletons/function.hpp"

#include "skeletons/tokens.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <set>

namespace clcl::skeletons {
namespace {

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

/// Those of a directive, from its name on. There are at least two.
std::vector<Token> words_of(Token directive) {
  std::vector<Token> words = tokenize(directive.substr(1));
  words.resize(std::max<std::size_t>(words.size(), 2));
  return words;
}

/// A macro that `definer` defines or undefines, and `user` mentions.
std::optional<Token> macro_used(std::string_view definer, std::string_view user) {
  std::set<Token> macros;
  for (const Token token : tokenize(definer))
    if (is_directive(token))
      if (const auto words = words_of(token); among(words[0], {"define", "undef"}))
        macros.insert(words[1]);
  for (const Token token : tokenize(user))
    for (const Token word : is_directive(token) ? words_of(token) : std::vector{token})
      if (macros.contains(word)) return word;
  return std::nullopt;
}

} // namespace

std::optional<Function> find_function(std::string_view text) {
  const std::vector<Token> tokens = code_tokens(text);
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

std::optional<std::string_view> find_work_item_name(std::string_view text) {
  constexpr Token starts[] = {"get_global_",    "get_local_",  "get_group_id", "get_num_groups",
                              "get_sub_group_", "work_group_", "sub_group_",   "barrier"};
  for (const Token token : tokenize(text))
    for (const Token word : is_directive(token) ? words_of(token) : std::vector{token})
      if (std::ranges::any_of(starts, [&](Token start) { return word.starts_with(start); }))
        return word;
  return std::nullopt;
}

bool can_be_repeated(std::string_view text, const Function &function) {
  return std::ranges::none_of(tokenize(text.substr(function.begin)), [](Token token) {
    return is_directive(token) && words_of(token)[0] != "pragma";
  });
}

Joint join_texts(std::string_view first, std::string_view second) {
  const std::vector<Token> firsts = tokenize(first);
  const std::vector<Token> tokens = tokenize(second);
  const std::size_t same = std::ranges::mismatch(tokens, firsts).in1 - tokens.begin();
  std::size_t shared = 0;
  bool complete = true; // Whether no declaration is under way.
  int conditionals = 0;
  for (std::size_t at = 0; at < same && after(tokens, at) <= same; at = after(tokens, at)) {
    const Token token = tokens[at];
    if (!is_directive(token))
      complete = token == ";" || (token == "{" && at != 0 && tokens[at - 1] == ")");
    else if (const Token name = words_of(token)[0]; name.starts_with("if") || name == "endif")
      conditionals += name == "endif" ? -1 : 1;
    if (complete && conditionals == 0) shared = after(tokens, at);
  }
  const auto end = [&](std::string_view text, Tokens all) -> std::size_t {
    return shared != 0 ? all[shared - 1].end() - text.begin() : 0;
  };
  const std::string_view own = first.substr(end(first, firsts));
  const std::string_view other = second.substr(end(second, tokens));
  return {end(second, tokens),
          std::string(macro_used(own, other).value_or(macro_used(other, own).value_or("")))};
}

std::string quote(std::string_view text, std::string_view label, std::size_t begin,
                  std::size_t end) {
  return fmt::format("#line {} \"{}\"\n{}\n\n#line 1 \"<skeleton>\"\n",
                     1 + std::ranges::count(text.substr(0, begin), '\n'), label,
                     text.substr(begin, end - begin));
}

} // namespace clcl::skeletons
