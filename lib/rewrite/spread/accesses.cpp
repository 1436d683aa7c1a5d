#include "rewrite/spread/accesses.hpp"

#include "rewrite/spread/captures.hpp"

#include <fmt/core.h>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

/// `factor * variable + constant`.
struct Linear {
  std::int64_t factor = 0;
  std::int64_t constant = 0;
};

using VariableTest = std::function<bool(const VarDecl &)>;

std::optional<Linear> linear_in(const ASTContext &context, const Expr &node,
                                const VariableTest &variable, unsigned depth = 0) {
  constexpr std::int64_t limit = 1 << 30;
  // Each level evaluates all that is below it.
  if (depth > 32) return std::nullopt;
  std::optional<Linear> result;
  const VarDecl *name = named_variable(node);
  const auto *operation = dyn_cast<BinaryOperator>(node.IgnoreParenImpCasts());
  if (const auto constant = constant_value(context, node)) {
    result = {0, *constant};
  } else if (name && variable(*name)) {
    result = {1, 0};
  } else if (operation) {
    const auto a = linear_in(context, *operation->getLHS(), variable, depth + 1);
    const auto b = linear_in(context, *operation->getRHS(), variable, depth + 1);
    const int sign = operation->getOpcode() == BO_Sub ? -1 : 1;
    if (a && b && operation->isAdditiveOp())
      result = {a->factor + sign * b->factor, a->constant + sign * b->constant};
    if (a && b && operation->getOpcode() == BO_Mul && a->factor * b->factor == 0)
      result = {a->factor * b->constant + b->factor * a->constant, a->constant * b->constant};
  }
  const auto small = [](std::int64_t number) { return number > -limit && number < limit; };
  return result && small(result->factor) && small(result->constant) ? result : std::nullopt;
}

struct AccessCheck {
  const ASTContext &context;
  const Directive &directive;
  const Loop &loop;
  /// An array, and the factor and the constant of an index.
  using Element = std::tuple<const VarDecl *, std::string, std::int64_t, std::int64_t>;
  /// Whether each is written.
  std::map<Element, bool> elements = {};

  /// Visits what is certain to run. False if what follows is not.
  bool visit(const Stmt *node) {
    if (!node || isa<UnaryExprOrTypeTraitExpr>(node)) return true;
    const auto *unary = dyn_cast<UnaryOperator>(node);
    const auto *binary = dyn_cast<BinaryOperator>(node);
    if (unary && unary->getOpcode() == UO_AddrOf) return true;
    if (binary && binary->isLogicalOp()) return visit(binary->getLHS());
    if (isa<AbstractConditionalOperator, GenericSelectionExpr, ChooseExpr>(node)) return true;
    if (!isa<Expr, CompoundStmt, DeclStmt>(node))
      return !find_below(node,
                         [](const Stmt &inner) { return isa<ContinueStmt, GotoStmt>(inner); });
    if (const auto *access = dyn_cast<ArraySubscriptExpr>(node);
        access && !access->getType()->isArrayType()) {
      check(*access);
      note_element(*access, false, false);
    }
    if (binary && binary->isAssignmentOp())
      note_element(*binary->getLHS(), true, binary->isCompoundAssignmentOp());
    if (unary && unary->isIncrementDecrementOp()) note_element(*unary->getSubExpr(), true, true);
    return llvm::all_of(node->children(), [&](const Stmt *child) { return visit(child); });
  }

  /// Refuses an element that the next iteration uses too, unless both only read it.
  void note_element(const Expr &node, bool written, bool updated) {
    const auto *access = dyn_cast<ArraySubscriptExpr>(node.IgnoreParens());
    const auto array = access ? path_of(*access->getBase(), true) : std::nullopt;
    if (!array || is_private(*array->root)) return;
    const auto index = linear_in(context, *access->getIdx(), is_loop_variable());
    if (!index) return;
    const auto element = [&](int iteration) {
      return Element{array->root, array->text, index->factor,
                     index->constant + iteration * index->factor};
    };
    const auto clashes = [&](int iteration) {
      const auto other = elements.find(element(iteration));
      return other != elements.end() && (written || other->second);
    };
    if (index->factor == 0 ? updated : clashes(-1) || clashes(1))
      throw Refusal(
          access->getBeginLoc(),
          fmt::format(
              "the iterations are not independent: one uses an element of '{}' that another writes",
              array->text));
    elements[element(0)] |= written;
  }

  bool is_private(const VarDecl &variable) const {
    const SourceRange range = loop.statement->getSourceRange();
    return context.getSourceManager().isPointWithin(variable.getLocation(), range.getBegin(),
                                                    range.getEnd()) ||
           llvm::any_of(directive.privates, [&](const Operand *operand) {
             return named_variable(*operand->tree) == &variable;
           });
  }

  VariableTest is_loop_variable() const {
    return [this](const VarDecl &variable) { return &variable == loop.variable; };
  }

  void check(const ArraySubscriptExpr &access) const {
    if (const auto *row = dyn_cast<ArraySubscriptExpr>(access.getBase()->IgnoreParenImpCasts()))
      return check(*row);
    const std::optional<Path> array = path_of(*access.getBase(), true);
    std::vector<const Section *> sections;
    for (const Section &section : directive.maps)
      if (array && path_of(*section.base->tree, true) == array) sections.push_back(&section);
    if (sections.size() != 1 || sections[0]->dimensions.empty()) return;
    const Dimension &rows = sections[0]->dimensions[0];
    const auto is_called = [](StringRef name) {
      return [name](const VarDecl &variable) { return variable.getName() == name; };
    };
    if (!rows.lower || !rows.length) return;
    const auto index = linear_in(context, *access.getIdx(), is_loop_variable());
    const auto lower = linear_in(context, *rows.lower->tree, is_called("omp_spread_start"));
    const auto length = linear_in(context, *rows.length->tree, is_called("omp_spread_size"));
    if (!index || !lower || !length || index->factor <= 0 || index->factor != lower->factor ||
        index->factor != length->factor)
      return;
    const std::int64_t before = lower->constant - index->constant;
    const std::int64_t after = -before - index->factor + 1 - length->constant;
    if (before > 0 || after > 0)
      throw Refusal(access.getBeginLoc(),
                    fmt::format("the 'map' section of '{}' on line {} misses this access; it needs "
                                "a halo of {} more {} each chunk",
                                array->text,
                                context.getSourceManager().getPresumedLineNumber(
                                    sections[0]->base->tree->getExprLoc()),
                                std::max(before, after), before > 0 ? "before" : "after"));
  }
};

} // namespace

void check_accesses(const Unit &unit, const Directive &directive, const Loop &loop) {
  if (loop.constant_step == 1 || loop.constant_step == -1)
    AccessCheck{*unit.context, directive, loop}.visit(loop.statement->getBody());
}

} // namespace clcl::rewrite::spread
