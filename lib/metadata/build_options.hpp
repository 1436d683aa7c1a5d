// What the rewriter and the runtime both have to know of `clBuildProgram`'s options.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace clcl::metadata {

/// The specification's options that only a driver's code generator acts on.
inline constexpr std::array<std::string_view, 12> code_options{
    "-cl-denorms-are-zero",  "-cl-finite-math-only",
    "-cl-kernel-arg-info",   "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",        "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",   "-cl-opt-disable",
    "-cl-strict-aliasing",   "-cl-uniform-work-group-size",
    "-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"};

/// The usual spelling of an option that the specification spells in two ways, and else `word`.
std::string usual_spelling(const std::string &word);

/// Whether `word` is `-g`, `-O2` or the like, or an option that only one vendor's driver takes.
bool is_ignored_option(std::string_view word);

struct OptionWords {
  std::vector<std::string> words;
  char open_quote = 0; ///< The quote that the last word does not close, if any.
};

/// Splits an option string at white space. Quotes group, and a backslash protects a quote, a space
/// or a backslash. The character constant in `-DC='x'` keeps its quotes.
OptionWords split_options(std::string_view text);

} // namespace clcl::metadata
