#include "metadata/evaluator.hpp"

namespace clcl::metadata {
namespace {

constexpr Wide beyond_any_slack = power_of_two(66);

bool is_equality(Op op) { return op == Op::Eq || op == Op::Ne; }

std::optional<bool> truth_of(const Form &bit) {
  if (bit.size != 0) return std::nullopt;
  return (bit.constant & 1) != 0;
}

} // namespace

/// A number that is at least 0 just when an inequality holds, or 0 just when both sides are equal.
Form Evaluator::slack(const Expr &comparison) {
  const Op op = comparison.op;
  const auto [left, right, unused] = comparison.operands;
  bool is_signed = op == Op::SLt || op == Op::SLe;
  if (is_equality(op)) {
    const Interval target = window(node(left).bits, true);
    is_signed = fit(value(left), target) && fit(value(right), target);
  }
  const Form a = number(left, is_signed);
  Form result = difference(number(right, is_signed), a);
  if (op == Op::SLt || op == Op::ULt) --result.constant;
  return result;
}

Form Evaluator::compare(const Expr &comparison) {
  const Interval range = space_.range(slack(comparison));
  if (!is_equality(comparison.op)) {
    if (range.low >= 0 || range.high < 0) return {range.low >= 0};
  } else if (!range.contains({0, 0}) || range.is_point()) {
    return {range.contains({0, 0}) == (comparison.op == Op::Eq)};
  }
  return anything(1);
}

bool Evaluator::assume_comparison(const Expr &comparison, bool holds) {
  const auto [left, right, unused] = comparison.operands;
  if (holds && (comparison.op == Op::ULt || comparison.op == Op::ULe)) {
    // `(uint)x < n` is a common way to say `0 <= x && x < n`.
    const Interval as_signed = window(node(left).bits, true);
    const std::optional<Form> a = fit(value(left), as_signed);
    if (a && space_.range(number(right, false)).high <= as_signed.high &&
        !space_.constrain(*a, {0, as_signed.high}))
      return false;
  }
  const Form gap = slack(comparison);
  const Interval range = space_.range(gap);
  Interval allowed = holds ? Interval{0, beyond_any_slack} : Interval{-beyond_any_slack, -1};
  if (is_equality(comparison.op)) {
    if (holds == (comparison.op == Op::Eq)) {
      allowed = {0, 0};
    } else if (range.low >= 0 || range.high <= 0) {
      allowed = range.low >= 0 ? Interval{1, beyond_any_slack} : Interval{-beyond_any_slack, -1};
    } else {
      space_.lose_exactness();
      return true;
    }
  }
  if (allowed.contains(range)) return true;
  if (allowed.meet(range).empty()) return false;
  if (holds && !is_equality(comparison.op) && !space_.all_free(gap)) {
    // A limit that comes from data still has a greatest value, which bounds the other side alone.
    const bool is_signed = comparison.op == Op::SLt || comparison.op == Op::SLe;
    const Form limit = number(right, is_signed);
    const Wide most =
        space_.range(limit).high - (comparison.op == Op::SLt || comparison.op == Op::ULt ? 1 : 0);
    if (const Form side = number(left, is_signed);
        !space_.all_free(limit) && space_.range(side).high > most &&
        !space_.constrain(side, {-beyond_any_slack, most}))
      return false;
  }
  return space_.constrain(gap, allowed);
}

bool Evaluator::assume(ExprId condition) {
  const Step step(*this);
  const Expr &expr = node(condition);
  const auto [left, right, unused] = expr.operands;
  if (!exhausted()) {
    if (is_comparison(expr.op)) return assume_comparison(expr, true);
    if (expr.op == Op::And) return assume(left) && assume(right);
    if (expr.op == Op::Or && truth_of(value(left)) == false) return assume(right);
    if (expr.op == Op::Or && truth_of(value(right)) == false) return assume(left);
    // A side that implies the other, as "the group is full" does "the id is below n", adds nothing.
    const auto implies = [&](ExprId premise, ExprId conclusion) {
      if (!is_comparison(node(premise).op) || !is_comparison(node(conclusion).op)) return false;
      const Mark before = mark();
      const bool may_fail = assume(premise) && assume_comparison(node(conclusion), false);
      roll_back(before);
      return !may_fail;
    };
    if (expr.op == Op::Or && implies(left, right)) return assume(right);
    if (expr.op == Op::Or && implies(right, left)) return assume(left);
  }
  const std::optional<bool> truth = truth_of(value(condition));
  if (!truth) space_.lose_exactness();
  return truth.value_or(true);
}

Form Evaluator::select(const Expr &expr) {
  const ExprId condition = expr.operands[0];
  if (const std::optional<bool> truth = truth_of(value(condition)))
    return value(expr.operands[*truth ? 1 : 2]);
  const std::array<Form, 2> arms{value(expr.operands[1]), value(expr.operands[2])};
  if (arms[0].same_terms(arms[1]) && arms[0].size != 0) {
    const auto distance = static_cast<std::int64_t>(arms[0].constant - arms[1].constant);
    return sum(arms[1], distance, space_.variable({0, 1}), expr.bits);
  }
  std::optional<Interval> range;
  for (unsigned i = 0; i < 2; ++i) {
    const Mark before = mark();
    const bool taken =
        i == 0 ? assume(condition)
               : !is_comparison(node(condition).op) || assume_comparison(node(condition), false);
    if (taken) {
      const Interval arm = space_.range(number(expr.operands[i + 1], expr.bits > 1));
      range = range ? range->join(arm) : arm;
    }
    roll_back(before);
  }
  return space_.variable(range.value_or(Interval{}));
}

/// An iteration at which `condition` is false for every work-item, or `unbounded`. Two samples
/// suggest one, and only evaluating the condition there proves it, whatever wraps on the way.
Wide Evaluator::first_failure(ExprId counter, ExprId condition) {
  const auto at = [&](Wide iteration, auto measure) {
    const Mark before = mark();
    remember(counter, {iteration});
    const auto result = measure();
    roll_back(before);
    return result;
  };
  const auto fails_at = [&](Wide iteration) {
    return at(iteration, [&] { return !assume(condition); });
  };
  const Expr &comparison = node(condition);
  if (is_comparison(comparison.op) && comparison.op != Op::Eq) {
    const auto largest_slack = [&] { return space_.range(slack(comparison)).high; };
    Wide first = at(0, largest_slack);
    if (comparison.op == Op::Ne ? first == 0 && fails_at(0) : first < 0) return 0;
    Wide fall = first - at(1, largest_slack);
    if (first < 0) first = -first, fall = -fall;
    const Wide guess = fall > 0 ? first / fall + (comparison.op == Op::Ne ? 0 : 1) : unbounded;
    if (guess < unbounded && fails_at(guess)) return guess;
  }
  // Loops that double or halve a value end within its width.
  for (const Wide guess : {0, 4, 8, 12, 16, 20, 24, 30, 64})
    if (fails_at(guess)) return guess;
  return unbounded;
}

/// Whether a work-item for which the condition holds at one iteration met it at all before.
bool Evaluator::fails_for_good(ExprId condition, VariableId counter) {
  const Expr &comparison = node(condition);
  if (!is_comparison(comparison.op)) return truth_of(value(condition)).has_value();
  const Form gap = slack(comparison);
  const std::int64_t slope = gap.coefficient_of(counter);
  if (!space_.all_free(gap)) return false;
  if (slope == 0) return true;
  if (!is_equality(comparison.op)) return slope < 0;
  return comparison.op == Op::Ne && gap.size == 1 &&
         gap.constant + slope * space_.range_of(counter).high == 0;
}

Form Evaluator::counter(ExprId id) {
  const Loop &loop = kernel_.loops[node(id).value];
  Wide last = unbounded;
  for (const ExprId condition : loop.conditions)
    last = std::min(last, first_failure(id, condition));
  const Form form = space_.variable({0, last}, loop.exact && last != unbounded);
  if (form.size == 0 || !space_.all_free(form)) return form;
  remember(id, form);
  const VariableId variable = form.variables[0];
  space_.set_free(variable, std::ranges::all_of(loop.conditions, [&](ExprId condition) {
                    return fails_for_good(condition, variable);
                  }));
  return form;
}

Wide Evaluator::rounds(std::uint32_t loop) {
  for (ExprId id = 0; id < kernel_.expressions.size(); ++id)
    if (node(id).op == Op::Counter && node(id).value == loop)
      return space_.plain_range(value(id)).high;
  return unbounded;
}

} // namespace clcl::metadata
