#include "rewrite/spread/text.hpp"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

using Labels = llvm::DenseSet<const Stmt *>;

const Stmt *exit_below(const Stmt *node, const Labels &inside, bool may_break, bool may_continue) {
  if (!node) return nullptr;
  if (isa<ReturnStmt, IndirectGotoStmt>(node) || (isa<BreakStmt>(node) && !may_break) ||
      (isa<ContinueStmt>(node) && !may_continue))
    return node;
  if (const auto *jump = dyn_cast<GotoStmt>(node))
    return inside.contains(jump->getLabel()->getStmt()) ? nullptr : node;
  const bool loop = isa<ForStmt, WhileStmt, DoStmt>(node);
  for (const Stmt *child : node->children())
    if (const Stmt *found = exit_below(child, inside, may_break || loop || isa<SwitchStmt>(node),
                                       may_continue || loop))
      return found;
  return nullptr;
}

} // namespace

std::string line_marker(const SourceManager &sources, SourceLocation location) {
  const PresumedLoc place = sources.getPresumedLoc(location);
  return fmt::format("\n#line {} {}\n", place.getLine(), string_literal(place.getFilename()));
}

std::string printed_text(const ASTContext &context, const Expr &expression) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  expression.printPretty(stream, nullptr, context.getPrintingPolicy());
  return text;
}

std::string written_text(const ASTContext &context, const Expr &expression) {
  const std::string text =
      Lexer::getSourceText(CharSourceRange::getTokenRange(expression.getSourceRange()),
                           context.getSourceManager(), context.getLangOpts())
          .str();
  return !text.empty() && text.find('#') == std::string::npos ? text
                                                              : printed_text(context, expression);
}

std::optional<std::int64_t> constant_value(const ASTContext &context, const Expr &expression) {
  Expr::EvalResult result;
  if (!expression.EvaluateAsInt(result, context)) return std::nullopt;
  return result.Val.getInt().extOrTrunc(64).getSExtValue();
}

const VarDecl *named_variable(const Expr &expression) {
  const auto *name = dyn_cast<DeclRefExpr>(expression.IgnoreParenImpCasts());
  const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  return variable ? variable->getCanonicalDecl() : nullptr;
}

const Stmt *find_below(const Stmt *root, const std::function<bool(const Stmt &)> &test) {
  if (!root || test(*root)) return root;
  for (const Stmt *child : root->children())
    if (const Stmt *found = find_below(child, test)) return found;
  return nullptr;
}

const Stmt *find_exit(const Stmt &block, bool may_continue) {
  Labels inside;
  find_below(&block, [&](const Stmt &node) {
    if (isa<LabelStmt>(node)) inside.insert(&node);
    return false;
  });
  return exit_below(&block, inside, false, may_continue);
}

} // namespace clcl::rewrite::spread
