// What a rewrite needs to know of a program, as plain data with places in the preprocessed text.
#pragma once

#include "analysis/names.hpp"
#include "metadata/program.hpp"
#include "rewrite/edits.hpp"
#include "rewrite/work_items.hpp"

#include <variant>

namespace clcl::frontend {
struct Parsed;
}

namespace clcl::rewrite {

/// A function's name and the list in parentheses after it, in a declaration or a call.
struct Mention {
  Span name;
  /// Where the list can be extended: just before the `)`, or the `void` of an empty list.
  Span list_end;
  bool list_is_empty = false;
};

struct Call {
  /// An index into `Survey::functions`, or a built-in.
  std::variant<std::size_t, WorkItemFunction> callee;
  Mention mention;
};

/// A kernel's pointer to `global` or `constant` memory.
struct BufferParameter {
  std::uint32_t index = 0;
  /// Its name in its declaration, and in those of later parameters.
  std::vector<Span> names;
  bool read_only = false; ///< The pointer itself is `const`.
};

struct KernelEntry {
  /// Its name, parameters and required local size, and its places in the preprocessed text.
  metadata::Kernel description;
  std::vector<BufferParameter> buffers;
  std::vector<analysis::Layout> layouts; ///< Of its parameters.
  /// What the parameters take up on a 64-bit device.
  std::uint64_t argument_bytes = 0;
  /// The first place for a statement: after the brace, and after what has to open a block.
  Span body_start;
  /// The number of the line that starts there, if a pragma comes before it.
  std::optional<unsigned> line_after_pragmas;
};

/// A function that the program defines.
struct Function {
  std::string name;
  std::string place; ///< `FILE:LINE`.
  std::vector<Mention> declarations;
  std::vector<Call> calls;
  std::optional<KernelEntry> kernel;
  /// It may share its name with other functions, be they the program's or a driver's.
  bool overloaded = false;
  /// Each `inline`, if they leave the function without a definition to link to.
  std::vector<Span> inline_keywords;
  /// Why neither its parameters nor its work-item functions can be changed.
  std::optional<std::string> obstacle;
  /// Names a writable program-scope variable that it uses.
  std::optional<std::string> shared_state;
};

struct Survey {
  std::vector<Function> functions;
  /// Calls outside any function's body: under `sizeof`, or in a block at program scope.
  std::vector<Call> outer_calls;
  /// Each `__func__` in an overloaded function, and its value.
  std::vector<Edit> function_names;
  /// The operands in the bodies of functions that a variant hides from the compiler.
  std::vector<metadata::HiddenOperand> hidden_operands;
  /// The prefix for added names. No identifier of the program starts with it.
  std::string prefix;
  /// A parameter, variable or the like is called `ulong4`, and hides the type.
  bool hides_ulong4 = false;
};

Survey survey(const frontend::Parsed &program);

/// A prefix for added names that none of `words` starts with.
std::string unused_prefix(const std::set<std::string_view> &words);

/// C99's `inline` alone links only where a driver happens to inline every call.
std::vector<Edit> make_linkable(const Function &function, unsigned language_version);

} // namespace clcl::rewrite
