#include "rewrite/spread/loop.hpp"

#include <fmt/core.h>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

void read_start(Loop &loop) {
  const Stmt *start = loop.statement->getInit();
  if (const auto *declaration = dyn_cast_or_null<DeclStmt>(start)) {
    if (declaration->isSingleDecl())
      loop.variable = dyn_cast<VarDecl>(declaration->getSingleDecl());
    if (loop.variable) loop.first = loop.variable->getInit();
    loop.declares_variable = true;
  } else if (const auto *assignment = dyn_cast_or_null<BinaryOperator>(start)) {
    loop.variable = named_variable(*assignment->getLHS());
    if (assignment->getOpcode() == BO_Assign) loop.first = assignment->getRHS();
  }
  const SourceLocation where = (start ? start : loop.statement)->getBeginLoc();
  if (!loop.variable || !loop.first)
    throw Refusal(where, "a spread loop must start by setting one variable, as in 'i = 0'");
  const QualType type = loop.variable->getType();
  if (!(type->isIntegerType() || type->isPointerType()) || type->isBooleanType())
    throw Refusal(where, "the variable of a spread loop must be an integer or a pointer");
}

void read_step(const ASTContext &context, Loop &loop) {
  const Expr *&amount = loop.amount;
  const Expr *step = loop.statement->getInc() ? loop.statement->getInc()->IgnoreParens() : nullptr;
  const auto is_variable = [&](const Expr *side) { return named_variable(*side) == loop.variable; };
  int sign = 0;
  if (const auto *unary = dyn_cast_or_null<UnaryOperator>(step)) {
    if (unary->isIncrementDecrementOp() && is_variable(unary->getSubExpr()))
      sign = unary->isIncrementOp() ? 1 : -1;
  } else if (const auto *update = dyn_cast_or_null<BinaryOperator>(step);
             update && is_variable(update->getLHS())) {
    const auto *sum = update->getOpcode() == BO_Assign
                          ? dyn_cast<BinaryOperator>(update->getRHS()->IgnoreParenImpCasts())
                          : update;
    const BinaryOperatorKind op = sum ? sum->getOpcode() : BO_Comma;
    if (op == BO_Add && is_variable(sum->getRHS())) {
      sign = 1;
      amount = sum->getLHS();
    } else if (sum && (sum->isAdditiveOp() || op == BO_AddAssign || op == BO_SubAssign) &&
               is_variable(sum->getLHS())) {
      sign = op == BO_Add || op == BO_AddAssign ? 1 : -1;
      amount = sum->getRHS();
    }
  }
  if (amount) amount = amount->IgnoreImpCasts();
  if (sign == 0 || (amount && !amount->getType()->isIntegerType()))
    throw Refusal(step ? step->getExprLoc() : loop.statement->getRParenLoc(),
                  "a spread loop must step by adding or subtracting an integer, as in 'i += 2'");
  if (const auto value = amount ? constant_value(context, *amount) : 1) {
    loop.constant_step = sign * *value;
    loop.step = fmt::format("{}L", *loop.constant_step);
  } else {
    loop.step = fmt::format("{}(long)({})", sign < 0 ? "-" : "", written_text(context, *amount));
  }
}

void read_condition(Loop &loop) {
  const Expr *condition = loop.statement->getCond();
  const auto *test = condition ? dyn_cast<BinaryOperator>(condition->IgnoreParens()) : nullptr;
  const SourceLocation where = condition ? condition->getExprLoc() : loop.statement->getForLoc();
  const bool on_left = test && named_variable(*test->getLHS()) == loop.variable;
  if (!test || !(test->isRelationalOp() || test->getOpcode() == BO_NE) ||
      !(on_left || named_variable(*test->getRHS()) == loop.variable))
    throw Refusal(where, "a spread loop must compare its variable with a bound, as in 'i < n'");
  loop.bound = on_left ? test->getRHS() : test->getLHS();
  if (loop.bound->getType()->isFloatingType())
    throw Refusal(loop.bound->getExprLoc(), "the bound of a spread loop must be an integer");

  loop.test = on_left ? test->getOpcode() : BinaryOperator::reverseComparisonOp(test->getOpcode());
  if (loop.test == BO_NE && loop.constant_step != 1 && loop.constant_step != -1)
    throw Refusal(where, "with '!=', a spread loop must step by 1 or -1");
  if (loop.test == BO_NE || !loop.constant_step) return;
  const bool leads_away = (loop.test == BO_LT || loop.test == BO_LE) == (*loop.constant_step < 0);
  const bool wraps = loop.variable->getType()->isUnsignedIntegerType();
  if (loop.constant_step == 0 || (leads_away && !wraps))
    throw Refusal(loop.statement->getInc()->getExprLoc(), "this step never reaches the bound");
}

void require_invariant(const Loop &loop, const Expr *part) {
  const Stmt *varying = find_below(part, [&](const Stmt &node) {
    if (const auto *unary = dyn_cast<UnaryOperator>(&node)) return unary->isIncrementDecrementOp();
    if (const auto *binary = dyn_cast<BinaryOperator>(&node)) return binary->isAssignmentOp();
    return isa<DeclRefExpr>(node) && named_variable(cast<Expr>(node)) == loop.variable;
  });
  if (varying)
    throw Refusal(varying->getBeginLoc(), "the bound and step of a spread loop must not change");
}

} // namespace

Loop read_loop(const Unit &unit, const Directive &directive) {
  const Stmt *statement = directive.statement;
  while (true) {
    const Directive *inner = unit.directive_at(*statement);
    if (inner && inner->kind == DirectiveKind::Team)
      statement = inner->statement;
    else if (const auto *hinted = dyn_cast<AttributedStmt>(statement))
      statement = hinted->getSubStmt();
    else
      break;
  }
  Loop loop{dyn_cast<ForStmt>(statement)};
  if (!loop.statement)
    throw Refusal(statement->getBeginLoc(), "'target spread' must be followed by a 'for' loop");
  read_start(loop);
  read_step(*unit.context, loop);
  read_condition(loop);
  require_invariant(loop, loop.bound);
  require_invariant(loop, loop.amount);
  if (const Stmt *exit = find_exit(*loop.statement->getBody(), true))
    throw Refusal(exit->getBeginLoc(), "cannot jump out of a spread loop");
  return loop;
}

} // namespace clcl::rewrite::spread
