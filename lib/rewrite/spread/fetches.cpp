#include "rewrite/spread/fetches.hpp"

#include "rewrite/spread/captures.hpp"

#include <clang/AST/Attr.h>
#include <fmt/core.h>
#include <set>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

class FetchWriter {
public:
  explicit FetchWriter(const ASTContext &context) : context_(context) {}

  /// Appends statements for what `node` loads, inner loads first and each under the conditions that
  /// `node` has for it. False if that would repeat a side effect or miss a load.
  bool add(const Expr &node) {
    if (isa<UnaryExprOrTypeTraitExpr, OffsetOfExpr>(node)) return true;
    const auto *unary = dyn_cast<UnaryOperator>(&node);
    const auto *binary = dyn_cast<BinaryOperator>(&node);
    const auto *call = dyn_cast<CallExpr>(&node);
    if (const auto *choice = dyn_cast<ConditionalOperator>(&node))
      return add(*choice->getCond()) && add_if(*choice->getCond(), true, *choice->getTrueExpr()) &&
             add_if(*choice->getCond(), false, *choice->getFalseExpr());
    if (binary && binary->isLogicalOp())
      return add(*binary->getLHS()) &&
             add_if(*binary->getLHS(), binary->getOpcode() == BO_LAnd, *binary->getRHS());
    const bool harmless = unary    ? !unary->isIncrementDecrementOp()
                          : binary ? !binary->isAssignmentOp()
                          : call   ? uses_only_arguments(call->getDirectCallee())
                                 : isa<CastExpr, ParenExpr, ArraySubscriptExpr, MemberExpr>(node) ||
                                       node.children().empty();
    if (!harmless ||
        !llvm::all_of(node.children(), [&](const Stmt *child) { return add(cast<Expr>(*child)); }))
      return false;
    const auto *load = dyn_cast<ImplicitCastExpr>(&node);
    if (load && load->getCastKind() == CK_LValueToRValue) add_load(*load->getSubExpr());
    return true;
  }

  void add_load(const Expr &lvalue) {
    if (may_change(lvalue)) text += " " + fetch_of(printed_text(context_, lvalue)) + ";";
  }

  std::string text;

private:
  bool add_if(const Expr &test, bool holds, const Expr &node) {
    const std::string before = std::exchange(text, "");
    const bool known = add(node);
    if (!text.empty())
      text =
          fmt::format(" if ({}({})) {{{} }}", holds ? "" : "!", printed_text(context_, test), text);
    text.insert(0, before);
    return known;
  }

  /// Whether a loop can have stored to `lvalue` through some pointer.
  static bool may_change(const Expr &lvalue) {
    const VarDecl *variable = named_variable(lvalue);
    if (variable && variable->getType().isConstQualified()) return false;
    const std::optional<Path> path = path_of(lvalue, true);
    return path ? path->has_address : !lvalue.refersToBitField();
  }

  /// Whether `function` neither reads nor writes the program's memory.
  bool uses_only_arguments(const FunctionDecl *function) {
    if (!function) return false;
    if (function->hasAttr<ConstAttr>()) return true;
    if (!function->hasBody())
      return function->getName().startswith("omp_get_") ||
             (function->getBuiltinID() != 0 && !function->isVariadic() &&
              function->getReturnType()->isRealFloatingType() &&
              llvm::none_of(function->parameters(), [](const ParmVarDecl *parameter) {
                return parameter->getType()->isPointerType();
              }));
    if (!visited_.insert(function->getCanonicalDecl()).second) return true;
    return !find_below(function->getBody(), [&](const Stmt &node) {
      if (const auto *call = dyn_cast<CallExpr>(&node))
        return !uses_only_arguments(call->getDirectCallee());
      const auto *expression = dyn_cast<Expr>(&node);
      if (!expression) return isa<AsmStmt>(node);
      const VarDecl *variable = named_variable(*expression);
      return expression->getType()->isObjectPointerType() ||
             (variable && variable->hasGlobalStorage() && !variable->getType().isConstQualified());
    });
  }

  const ASTContext &context_;
  std::set<const FunctionDecl *> visited_;
};

} // namespace

std::string fetch_of(std::string_view lvalue) {
  return fmt::format("clcl_spread_fetch((const void *)&({0}), sizeof ({0}))", lvalue);
}

std::optional<std::string> fetches_for(const ASTContext &context, const Expr &expression) {
  FetchWriter writer(context);
  if (!writer.add(expression)) return std::nullopt;
  if (expression.isLValue()) writer.add_load(expression);
  return writer.text;
}

} // namespace clcl::rewrite::spread
