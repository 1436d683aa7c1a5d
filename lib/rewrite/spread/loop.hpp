#pragma once

#include "rewrite/spread/unit.hpp"

namespace clcl::rewrite::spread {

/// A loop in OpenMP's canonical form.
struct Loop {
  const clang::ForStmt *statement = nullptr;
  const clang::VarDecl *variable = nullptr; ///< An integer or a pointer.
  bool declares_variable = false;
  const clang::Expr *first = nullptr;
  /// Converted to the type in which it is compared.
  const clang::Expr *bound = nullptr;
  /// The comparison, as if the variable stood on its left.
  clang::BinaryOperatorKind test = clang::BO_LT;
  /// What is added or subtracted; null for `++` and `--`.
  const clang::Expr *amount = nullptr;
  /// What each iteration adds, as a C expression of type `long`.
  std::string step;
  std::optional<std::int64_t> constant_step;
};

/// The loop under a `target spread`. Throws `Refusal`.
Loop read_loop(const Unit &unit, const Directive &directive);

} // namespace clcl::rewrite::spread
