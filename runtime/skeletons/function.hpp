// Finds the customising function in a user's text. Judging the text is left to the compiler.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clcl::skeletons {

struct Parameter {
  std::string name;
  std::string declared; ///< Its type in full, such as `global const float *`.
  std::string type;     ///< That of its value or of what it points to, such as `float`.
  bool pointer = false;
  bool global = false; ///< Whether it points to `global` or `constant` memory.
};

struct Function {
  std::string name;
  std::string result;
  std::vector<Parameter> parameters;
  /// Offsets in the text: where the definition begins, and where its body begins and ends.
  std::size_t begin = 0;
  std::size_t body = 0;
  std::size_t end = 0;
};

/// The last function that `text` defines.
std::optional<Function> find_function(std::string_view text);

/// The first name in the text that looks like that of a work-item or work-group function.
std::optional<std::string_view> find_work_item_name(std::string_view text);

/// Whether the function's body would mean the same after the whole text. A directive can change
/// that, or hide the body from the compiler.
bool can_be_repeated(std::string_view text, const Function &function);

/// How two texts go into one program.
struct Joint {
  /// Where the declarations and directives end with which the second starts just as the first does.
  std::size_t shared = 0;
  /// A macro that one text sets after that and the other mentions, if there is one.
  std::string clash;
};
Joint join_texts(std::string_view first, std::string_view second);

/// Part of `text`, under a directive that has diagnostics show its own lines and `label`.
std::string quote(std::string_view text, std::string_view label, std::size_t begin = 0,
                  std::size_t end = std::string_view::npos);

} // namespace clcl::skeletons
