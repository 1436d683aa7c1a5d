#include "rewrite/pragmas.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

using PragmaNames = std::initializer_list<std::initializer_list<std::string_view>>;

/// Whether the words after `#pragma` start with one of `names`.
bool is_pragma(const Directive &directive, PragmaNames names) {
  if (!directive.starts_with({"pragma"})) return false;
  const auto words = std::span(directive.tokens).subspan(1);
  return std::ranges::any_of(names, [&](const auto &name) {
    return words.size() >= name.size() &&
           std::ranges::equal(name, words.first(name.size()), {}, {}, &Token::text);
  });
}

/// It means the same at the start of a function's body as before the function.
bool sets_arithmetic(const Directive &directive) {
  return is_pragma(directive, {{"OPENCL", "FP_CONTRACT"}, {"STDC"}, {"clang", "fp"}});
}

/// It reaches to the end of the file from anywhere, and nothing here undoes it.
bool is_irreversible(const Directive &directive) {
  return is_pragma(directive, {{"align"},
                               {"options"},
                               {"ms_struct"},
                               {"weak"},
                               {"redefine_extname"},
                               {"clang", "section"}});
}

/// It does not change what later code computes. Clang insists that `clang attribute` is popped.
bool is_harmless(const Directive &directive) {
  return directive.tokens.size() == 1 ||
         is_pragma(
             directive,
             {{"clang", "attribute"}, {"clang", "diagnostic"}, {"GCC", "visibility"}, {"warning"}});
}

std::string spell_pragma(const Directive &directive) {
  std::string text = "\n#";
  for (const Token &token : directive.tokens) text.append(token.text) += ' ';
  text.pop_back();
  return text;
}

} // namespace

bool must_open_block(const Directive &directive) {
  return sets_arithmetic(directive) ||
         is_pragma(directive, {{"float_control"}, {"OPENCL", "SELECT_ROUNDING_MODE"}});
}

bool outlasts_function(const Directive &directive) {
  return !directive.starts_with({"pragma"}) || is_irreversible(directive) ||
         is_harmless(directive) ||
         is_pragma(directive, {{"pack"}, {"OPENCL", "EXTENSION"}, {"clang", "optimize"}});
}

Confinement confine_pragmas(const Tokens &tokens, std::span<const FunctionBody> bodies) {
  Confinement result;
  std::set<std::string> resets;
  // No pragma brings back a driver's own default, so these move into each later function.
  std::vector<std::string> arithmetic;
  const auto enter_bodies_before = [&](std::size_t offset) {
    std::size_t end = 0;
    for (; !bodies.empty() && bodies[0].extent.offset < offset; bodies = bodies.subspan(1)) {
      end = bodies[0].extent.end();
      if (arithmetic.empty()) continue;
      std::string text = "{";
      for (const std::string &pragma : arithmetic) text += pragma;
      result.edits.push_back(
          {{bodies[0].extent.offset, 1}, fmt::format("{}\n#line {}\n", text, bodies[0].line)});
    }
    return end;
  };

  std::size_t body_end = 0, pushes = 0;
  for (const Directive &directive : tokens.directives) {
    body_end = std::max(body_end, enter_bodies_before(directive.span.offset));
    if (!directive.starts_with({"pragma"}) || is_harmless(directive) ||
        (directive.span.offset < body_end && !outlasts_function(directive)))
      continue;
    if (sets_arithmetic(directive)) {
      std::erase(arithmetic, spell_pragma(directive));
      arithmetic.push_back(spell_pragma(directive));
      result.edits.push_back({directive.span, ""});
    } else if (is_pragma(directive, {{"OPENCL", "EXTENSION"}})) {
      if (directive.tokens.back().text == "disable") result.edits.push_back({directive.span, ""});
    } else if (is_pragma(directive, {{"pack"}})) {
      if (is_pragma(directive, {{"pack", "(", "push"}})) ++pushes;
      if (is_pragma(directive, {{"pack", "(", "pop"}}) && pushes != 0) --pushes;
      resets.insert("#pragma pack()\n");
    } else if (is_pragma(directive, {{"clang", "optimize"}})) {
      resets.insert("#pragma clang optimize on\n");
    } else {
      const bool known = must_open_block(directive) || is_irreversible(directive);
      (known ? result.leaking : result.unknown) = directive.span;
    }
  }
  enter_bodies_before(SIZE_MAX);
  // A push that is left over would answer a surplus pop of the next source.
  for (; pushes != 0; --pushes) result.resets += "#pragma pack(pop)\n";
  for (const std::string &reset : resets) result.resets += reset;
  return result;
}

} // namespace clcl::rewrite
