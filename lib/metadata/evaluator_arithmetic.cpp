#include "metadata/evaluator.hpp"

#include <bit>

namespace clcl::metadata {
namespace {

std::uint64_t low_word(Wide value) { return static_cast<std::uint64_t>(value); }

/// The smallest number of the shape 2^n - 1 that is at least `value`, an unsigned 64-bit number.
Wide covering_mask(Wide value) { return power_of_two(std::bit_width(low_word(value))) - 1; }

bool is_multiple(const Form &form, Wide power) {
  Wide bits = form.constant;
  for (unsigned i = 0; i < form.size; ++i) bits |= form.coefficients[i];
  return (bits & (power - 1)) == 0;
}

} // namespace

Form Evaluator::binary(const Expr &expr) {
  const Form a = value(expr.operands[0]);
  const Form b = value(expr.operands[1]);
  if (a.size == 0 && b.size == 0) {
    const auto folded = fold(expr.op, expr.bits, zero_extend(low_word(a.constant), expr.bits),
                             zero_extend(low_word(b.constant), node(expr.operands[1]).bits));
    return folded ? Form{sign_extend(*folded, expr.bits)} : anything(expr.bits);
  }
  switch (expr.op) {
  case Op::Add: return sum(a, 1, b, expr.bits);
  case Op::Sub: return sum(a, -1, b, expr.bits);
  case Op::Mul: return product(expr);
  case Op::SMul24:
  case Op::UMul24: {
    const bool is_signed = expr.op == Op::SMul24;
    const bool defined = std::ranges::all_of(expr.used_operands(), [&](ExprId operand) {
      return window(24, is_signed).contains(space_.range(number(operand, is_signed)));
    });
    return defined ? product(expr) : anything(expr.bits);
  }
  case Op::And:
  case Op::Or:
  case Op::Xor: return bitwise(expr);
  case Op::SMin:
  case Op::SMax:
  case Op::UMin:
  case Op::UMax: return extremum(expr);
  default: return is_shift(expr.op) ? shift(expr) : division(expr);
  }
}

Form Evaluator::product(const Expr &expr) {
  for (unsigned i = 0; i < 2; ++i)
    if (const Interval factor = space_.plain_range(value(expr.operands[i])); factor.is_point())
      return sum({}, static_cast<std::int64_t>(factor.low), value(expr.operands[1 - i]), expr.bits);
  const Interval a = space_.range(number(expr.operands[0], true));
  const Interval b = space_.range(number(expr.operands[1], true));
  const Interval range = a.times(b.low).join(a.times(b.high));
  return window(expr.bits, true).contains(range) ? space_.variable(range) : anything(expr.bits);
}

/// `divisor` is positive and `form` a number of at most 64 bits.
Form Evaluator::floor_quotient(const Form &form, Wide divisor) {
  const auto quotients = [divisor](Interval range) {
    return Interval{floor_divide(range.low, divisor), floor_divide(range.high, divisor)};
  };
  const Interval range = quotients(space_.range(form));
  if (range.is_point()) return {range.low};
  // Multiples of the divisor pass through, which keeps `(group * size + id) / size` exact.
  Form whole{floor_divide(form.constant, divisor)};
  Form rest{form.constant - whole.constant * divisor};
  for (unsigned i = 0; i < form.size; ++i) {
    if (form.coefficients[i] % divisor == 0)
      whole.append(static_cast<std::int64_t>(form.coefficients[i] / divisor), form.variables[i]);
    else
      rest.append(form.coefficients[i], form.variables[i]);
  }
  const Interval carried = quotients(space_.range(rest));
  if (!window(64, true).contains(carried)) return space_.variable(range);
  const Form carry =
      carried.is_point() ? Form{carried.low} : derive(rest, divisor, std::nullopt, carried);
  const std::optional<Form> quotient = add_multiple(whole, 1, carry);
  if (!quotient) return space_.variable(range);
  space_.note(*quotient, range);
  return *quotient;
}

/// Stays tied to the quotient, so that `i / n * n + i % n` is `i` again.
Form Evaluator::floor_remainder(const Form &form, Wide divisor) {
  const Interval range{0, divisor - 1};
  if (divisor > Form::max_coefficient) return space_.variable(range);
  const std::optional<Form> remainder =
      add_multiple(form, static_cast<std::int64_t>(-divisor), floor_quotient(form, divisor));
  if (!remainder) return space_.variable(range);
  space_.note(*remainder, range);
  return *remainder;
}

Form Evaluator::division(const Expr &expr) {
  const bool is_signed = expr.op == Op::SDiv || expr.op == Op::SRem;
  const bool quotient = expr.op == Op::SDiv || expr.op == Op::UDiv;
  const Form dividend = number(expr.operands[0], is_signed);
  const Interval a = space_.range(dividend);
  const Interval b = space_.range(number(expr.operands[1], is_signed));
  if (b.low <= 0) return anything(expr.bits);
  if (b.is_point() && a.low >= 0)
    return quotient ? floor_quotient(dividend, b.low) : floor_remainder(dividend, b.low);
  if (quotient)
    return space_.variable(
        {std::min(a.low / b.low, a.low / b.high), std::max(a.high / b.low, a.high / b.high)});
  if (Interval{1 - b.low, b.low - 1}.contains(a)) return dividend;
  return space_.variable(a.join({0, 0}).meet({1 - b.high, b.high - 1}));
}

Form Evaluator::shift(const Expr &expr) {
  const Interval amounts = space_.range(number(expr.operands[1], false));
  const auto scale = [&](Wide amount) {
    return power_of_two(static_cast<unsigned>(std::clamp<Wide>(amount, 0, expr.bits)));
  };
  const Wide least = scale(amounts.low);
  const Wide most = scale(amounts.high);
  if (expr.op == Op::Shl && least == most)
    return sum({}, static_cast<std::int64_t>(least), value(expr.operands[0]), expr.bits);
  const Form shifted = number(expr.operands[0], expr.op != Op::LShr);
  if (least == most) return floor_quotient(shifted, least);
  const Interval a = space_.range(shifted);
  if (expr.op != Op::Shl)
    return space_.variable({std::min(floor_divide(a.low, least), floor_divide(a.low, most)),
                            std::max(floor_divide(a.high, least), floor_divide(a.high, most))});
  if (most > power_of_two(63)) return anything(expr.bits);
  const Interval range = a.times(least).join(a.times(most));
  const bool fits = window(expr.bits, range.low < 0).contains(range);
  return fits ? space_.variable(range) : anything(expr.bits);
}

Form Evaluator::bitwise(const Expr &expr) {
  const Wide ones = window(expr.bits, false).high;
  for (unsigned i = 0; i < 2; ++i) {
    const Interval constant = space_.plain_range(value(expr.operands[i]));
    if (!constant.is_point()) continue;
    const Wide mask = constant.low & ones;
    const ExprId other = expr.operands[1 - i];
    if (mask == 0) return expr.op == Op::And ? Form{} : value(other);
    if (mask == ones && expr.op == Op::Xor) return sum({-1}, -1, value(other), expr.bits);
    if (mask == ones) return expr.op == Op::And ? value(other) : Form{-1};
    if (expr.op != Op::And) continue;
    // The low bits are the same however the number is read, so take a reading that does not wrap.
    const auto low_bits = [&](Wide low_mask) {
      const std::optional<Form> fitted = fit(value(other), window(expr.bits, true));
      return floor_remainder(fitted ? *fitted : number(other, false), low_mask + 1);
    };
    if (mask == covering_mask(mask)) return low_bits(mask);
    if (const Wide cleared = ones - mask; cleared == covering_mask(cleared))
      return sum(value(other), -1, low_bits(cleared), expr.bits);
  }

  Form large = number(expr.operands[0], false);
  Form small = number(expr.operands[1], false);
  if (space_.range(large).high < space_.range(small).high) std::swap(large, small);
  const Interval a = space_.range(large);
  const Interval b = space_.range(small);
  if (expr.op == Op::And) return space_.variable({0, b.high});
  const Wide changed = covering_mask(b.high);
  if (is_multiple(large, changed + 1)) return sum(large, 1, small, expr.bits);
  const Wide low = expr.op == Op::Or ? std::max(a.low, b.low) : a.low & ~changed;
  return space_.variable({low, a.high | changed});
}

Form Evaluator::extremum(const Expr &expr) {
  const bool is_signed = expr.op == Op::SMin || expr.op == Op::SMax;
  const bool minimum = expr.op == Op::SMin || expr.op == Op::UMin;
  const Form a = number(expr.operands[0], is_signed);
  const Form b = number(expr.operands[1], is_signed);
  const Interval gap = space_.range(difference(a, b));
  if (gap.high <= 0) return minimum ? a : b;
  if (gap.low >= 0) return minimum ? b : a;
  const Interval x = space_.range(a);
  const Interval y = space_.range(b);
  if (minimum) return space_.variable({std::min(x.low, y.low), std::min(x.high, y.high)});
  return space_.variable({std::max(x.low, y.low), std::max(x.high, y.high)});
}

} // namespace clcl::metadata
