// Places in the user's C, and text for generated code.
#pragma once

#include "frontend/printer.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/AST/Stmt.h>
#include <functional>
#include <llvm/ADT/StringExtras.h>
#include <optional>
#include <stdexcept>

namespace clcl::rewrite::spread {

/// Something that cannot be spread. It becomes an error with a caret.
struct Refusal : std::runtime_error {
  Refusal(clang::SourceLocation where, const std::string &why) : runtime_error(why), where(where) {}
  clang::SourceLocation where;
};

using frontend::string_literal;

/// A line break, and a `#line` that puts the next line where `location` is.
std::string line_marker(const clang::SourceManager &sources, clang::SourceLocation location);

/// The expression with macros expanded.
std::string printed_text(const clang::ASTContext &context, const clang::Expr &expression);

/// The expression as the user wrote it, or with macros expanded if it is a part of one.
std::string written_text(const clang::ASTContext &context, const clang::Expr &expression);

std::optional<std::int64_t> constant_value(const clang::ASTContext &context,
                                           const clang::Expr &expression);

/// The variable that `expression` names, apart from parentheses and implicit casts, or null.
const clang::VarDecl *named_variable(const clang::Expr &expression);

/// The first of `root` and all below it that passes `test`, or null.
const clang::Stmt *find_below(const clang::Stmt *root,
                              const std::function<bool(const clang::Stmt &)> &test);

/// The first `return`, `goto`, `break` or `continue` that leaves `block`, or null.
const clang::Stmt *find_exit(const clang::Stmt &block, bool may_continue);

} // namespace clcl::rewrite::spread
