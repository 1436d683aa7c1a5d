// A C file, parsed for the host together with its directives.
#pragma once

#include "rewrite/spread/clauses.hpp"
#include "rewrite/spread/spread.hpp"

#include <map>
#include <set>

namespace clang {
class CompilerInstance;
}

namespace clcl::rewrite::spread {

/// The places in the user's files, by the macro's name.
using MacroUses = std::map<std::string_view, std::set<clang::SourceLocation>>;

struct Unit {
  std::shared_ptr<clang::CompilerInstance> compiler;
  clang::ASTContext *context = nullptr;
  /// In the order of the file.
  std::vector<Directive> directives;
  /// A directive with a statement is parsed as `if (OPERANDS) ; else STATEMENT`, which has Clang
  /// check its operands in the right scope. These are the indices by the place of that `if`.
  std::map<clang::SourceLocation, std::size_t> markers;
  /// `#define` and `#undef` lines for the command line's macros.
  std::string command_line_macros;
  MacroUses expanded_macros;
  /// The macros that a conditional found undefined.
  MacroUses missed_macros;
  /// A conditional on `_OPENMP` that hides a directive at which loops would complete, if any.
  clang::SourceLocation hidden_wait;

  /// The directive that `statement` stands for, or null.
  const Directive *directive_at(const clang::Stmt &statement) const;
  void report(const Refusal &refusal) const;
};

/// Throws `frontend::UsageError` and `frontend::SourceError`.
std::unique_ptr<Unit> parse_unit(const frontend::Source &source, const COptions &options,
                                 frontend::Inputs &inputs);

} // namespace clcl::rewrite::spread
