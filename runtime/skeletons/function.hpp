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

/// The names of the members of `type`, if `text` defines it as a struct.
std::vector<std::string> find_members(std::string_view text, std::string_view type);

/// Where the declarations end with which `text` starts just as `other` does.
std::size_t shared_declarations(std::string_view other, std::string_view text);

/// Part of `text`, under a directive that has diagnostics show its own lines and `label`.
std::string quote(std::string_view text, std::string_view label, std::size_t begin = 0,
                  std::size_t end = std::string_view::npos);

} // namespace clcl::skeletons
