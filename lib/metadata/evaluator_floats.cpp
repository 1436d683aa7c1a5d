// Bounds on the floats from which indices and coordinates are made.
#include "metadata/evaluator.hpp"

#include <bit>
#include <cfloat>

namespace clcl::metadata {
namespace {

/// Eight units in the last place cover a division's error, and a driver that fuses or reorders.
constexpr double relative_error = 0x1p-20;

} // namespace

Evaluator::Real Evaluator::real(ExprId id) {
  const Step step(*this);
  const Expr &expr = node(id);
  if (exhausted()) return {};
  if (expr.op == Op::Select) {
    if (const Form truth = value(expr.operands[0]); truth.size == 0)
      return real(expr.operands[(truth.constant & 1) != 0 ? 1 : 2]);
    const Real yes = real(expr.operands[1]);
    const Real no = real(expr.operands[2]);
    return {std::min(yes.low, no.low), std::max(yes.high, no.high)};
  }
  if (uses_floats(expr.op) && expr.op != Op::FToS) return real_arithmetic(expr);
  const Form bits = value(id);
  const auto number = std::bit_cast<float>(static_cast<std::uint32_t>(bits.constant));
  return bits.size == 0 && std::isfinite(number) ? Real{number, number} : Real{};
}

Evaluator::Real Evaluator::real_arithmetic(const Expr &expr) {
  const auto largest = [](Real one) { return std::max(std::abs(one.low), std::abs(one.high)); };
  // The error is relative to `scale`, and a device may flush tiny numbers to zero.
  const auto inexact = [&](Real exact, double scale) {
    const double error = scale * relative_error + FLT_MIN;
    return scale + error < FLT_MAX ? Real{exact.low - error, exact.high + error} : Real{};
  };
  if (arity(expr.op) == 1) {
    const Interval range = space_.range(number(expr.operands[0], expr.op == Op::SToF));
    const Real exact{double(range.low), double(range.high)};
    return inexact(exact, largest(exact));
  }
  Real a = real(expr.operands[0]);
  Real b = real(expr.operands[1]);
  if (expr.op == Op::FMin) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (expr.op == Op::FMax) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (!std::isfinite(largest(a) + largest(b))) return {};
  if (expr.op == Op::FSub) b = {-b.high, -b.low};
  if (expr.op == Op::FAdd || expr.op == Op::FSub)
    return inexact({a.low + b.low, a.high + b.high}, largest(a) + largest(b));
  for (Real *operand : {&a, &b}) *operand = inexact(*operand, 0);
  if (expr.op == Op::FDiv) {
    // Drivers may take the reciprocal, which is flushed to zero for a huge divisor.
    if ((b.low <= 0 && b.high >= 0) || largest(b) > 0x1p126) return {};
    b = {1 / b.high, 1 / b.low};
  }
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return inexact({low, high}, largest({low, high}));
}

Form Evaluator::rounded(const Expr &expr) {
  const auto [low, high] = real(expr.operands[0]);
  const auto limit = double(power_of_two(expr.bits - 1));
  if (std::floor(low) < -limit || std::ceil(high) >= limit) return anything(expr.bits);
  return space_.variable({Wide(std::floor(low)), Wide(std::ceil(high))});
}

} // namespace clcl::metadata
