// What fusing needs to know of a program beyond its `Survey`, again as plain data.
#pragma once

#include "rewrite/pragmas.hpp"
#include "rewrite/survey.hpp"

namespace clcl::rewrite {

/// A call of a function that the program does not define.
struct ExternalCall {
  std::string name;
  Mention mention;
  unsigned arguments = 0;
  bool is_builtin = false; ///< Otherwise the program declared it.
};

/// A variable in `local` or `constant` memory, which only a kernel may declare.
struct KernelVariable {
  Span name;
  std::set<Span> uses;
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 1;
};

struct Definition {
  Span extent;
  unsigned first_line = 0;
  Span name;
  /// Just after the parenthesis that opens a kernel's parameters, and where their names are or
  /// would be.
  std::size_t parameter_list = 0;
  std::vector<std::size_t> parameter_names;
  std::vector<ExternalCall> external_calls;
  std::vector<KernelVariable> locals;
  std::vector<KernelVariable> constants;
  /// The statements that declare the constants, and those before them that declare types.
  std::vector<Span> constant_declarations;
  /// A use, in those statements, of a variable that cannot move with them.
  std::optional<Span> bound_constant;
  /// Inline assembly that reads PTX's `%tid` or `%ntid`.
  std::optional<Span> shape_register;
};

struct FusionSurvey : Survey {
  Tokens tokens;
  /// One for each of `functions`.
  std::vector<Definition> definitions;
  std::vector<FunctionBody> bodies;
  /// The names of built-ins that the program gives to functions of its own.
  std::set<std::string, std::less<>> builtin_names;
  /// Of functions, variables, types and enumerators, also in `constant_declarations`.
  std::set<std::string, std::less<>> file_scope_names;
  /// The words that name a built-in function or a vector's components.
  std::set<Span> builtin_words;
  /// Each `kernel`, and the attributes that only a kernel may have.
  std::set<Span> kernel_markers;
};

/// `text` is the main file of `program`, and must outlive the result.
FusionSurvey survey_for_fusion(const frontend::Parsed &program, const std::string &text);

} // namespace clcl::rewrite
