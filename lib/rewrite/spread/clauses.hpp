// The syntax of the OpenMP directives that concern spreading.
#pragma once

#include "rewrite/edits.hpp"
#include "rewrite/spread/text.hpp"

#include <clang/Lex/Preprocessor.h>
#include <memory>

namespace clcl::rewrite::spread {

/// An expression in a clause.
struct Operand {
  std::vector<clang::Token> tokens;
  std::string text; ///< With macros expanded.
  /// Set once the file is parsed.
  const clang::Expr *tree = nullptr;
};

/// `[lower:length]`. What was left out is null.
struct Dimension {
  const Operand *lower = nullptr;
  const Operand *length = nullptr;
  bool single = false; ///< It has no colon.
};

/// The values are those of `<clcl/spread.h>`.
enum Direction : std::uint8_t { Alloc = 0, To = 1, From = 2, ToFrom = 3 };

struct Section {
  const Operand *base = nullptr;
  std::vector<Dimension> dimensions;
  unsigned direction = Alloc;
};

enum class DirectiveKind : std::uint8_t {
  Loop,      ///< `target spread`.
  Data,      ///< `target data spread`.
  Team,      ///< A construct at whose end tasks are complete.
  Dependent, ///< A task of the host's with a `depend` clause.
  Wait,      ///< `taskwait` or `barrier`.
  Exclusive, ///< `atomic`, `critical` or `ordered`.
};

struct Directive {
  DirectiveKind kind = DirectiveKind::Loop;
  clang::SourceLocation location;
  /// Its text in the main file. Absent if it is in a header, or follows other text in a macro.
  std::optional<Span> span;
  /// What it applies to. Set once the file is parsed; `Wait` and `Exclusive` have none.
  const clang::Stmt *statement = nullptr;

  std::vector<std::unique_ptr<Operand>> operands;
  std::vector<const Operand *> integers; ///< The operands that must be integers.
  std::vector<std::string> devices;      ///< As C expressions.
  std::vector<const Operand *> device_numbers;
  std::string schedule = "Default"; ///< What follows `ClclSpread` in its enumerator.
  const Operand *chunk = nullptr;
  const Operand *cut = nullptr;
  std::vector<Section> maps;
  std::vector<Section> depends;
  std::vector<const Operand *> privates;
  std::optional<Dimension> range;
  bool nowait = false;
};

/// Reads the tokens after `omp`, which end with that of the line's end. Gives nothing for a
/// directive that does not concern spreading. Throws `Refusal`.
std::optional<Directive> read_directive(const clang::Preprocessor &preprocessor,
                                        llvm::ArrayRef<clang::Token> tokens);

} // namespace clcl::rewrite::spread
