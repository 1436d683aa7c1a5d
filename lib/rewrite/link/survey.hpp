// What joining needs to know of one source, as plain data: all that it declares at file scope.
#pragma once

#include "rewrite/pragmas.hpp"
#include "rewrite/survey.hpp"

#include <map>

namespace clcl::rewrite {

/// A struct, union or enum of the file's scope.
struct Tag {
  std::string name; ///< Empty if it has none.
  /// What another source would know it by: its kind and name, or the first name declared with it.
  std::string key;
  /// Its members and layout, with a placeholder for each of `parts`. Empty if it is incomplete.
  std::string shape;
  /// The tags that its members mention, as indices.
  std::vector<std::size_t> parts;
  /// From the keyword to the closing brace. Absent if it is incomplete, or is an unnamed type of a
  /// member, which goes wherever the enclosing definition goes.
  std::optional<Span> definition;
};

/// A function, variable, typedef or enumerator of the file's scope, or one that is used from
/// elsewhere.
struct Symbol {
  enum class Kind : std::uint8_t { Private, Enumerator, External, Builtin };

  std::string name;
  Kind kind = Kind::Private;
  std::string signature = {}; ///< For an overload.
  std::size_t tag = 0;        ///< For an enumerator.
  bool defined = false;
  bool used = false; ///< Only for an external or built-in one.
  bool kernel = false;
  /// The kinds of its attributes, which all declarations in one source have in common.
  std::set<int> attributes = {};
};

struct UnitSurvey {
  Tokens tokens;
  std::vector<FunctionBody> bodies;
  std::vector<metadata::Kernel> kernels;
  std::vector<Tag> tags;
  std::vector<Symbol> symbols;
  /// By offset, the words that name a function, or a variable that has linkage: their symbols.
  std::map<std::size_t, std::size_t> mentions;
  /// For each name at file scope, the offset from which it has been declared, and its symbol.
  std::map<std::string, std::pair<std::size_t, std::size_t>, std::less<>> scope;
  /// The offsets of members' names that follow no `.` or `->`.
  std::set<std::size_t> members;
  /// Each `__func__`, and its value.
  std::vector<Edit> function_names;
  /// An attribute that names a symbol in a string.
  std::optional<Span> alias;
};

/// `text` is the main file of `program`, and must outlive the result.
UnitSurvey survey_for_link(const frontend::Parsed &program, const std::string &text);

} // namespace clcl::rewrite
