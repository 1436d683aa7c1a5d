#include "metadata/expression.hpp"

#include <algorithm>
#include <queue>

namespace clcl::metadata {
namespace {

constexpr std::array<std::string_view, static_cast<std::size_t>(Op::FMax) + 1> op_names{
    "constant", "argument", "non_null",   "unknown",    "counter",       "work_dim", "global_id",
    "group_id", "local_id", "local_size", "num_groups", "global_offset", "load",     "zext",
    "sext",     "trunc",    "add",        "sub",        "mul",           "smul24",   "umul24",
    "udiv",     "sdiv",     "urem",       "srem",       "and",           "or",       "xor",
    "smin",     "smax",     "umin",       "umax",       "shl",           "lshr",     "ashr",
    "eq",       "ne",       "ult",        "ule",        "slt",           "sle",      "select",
    "stof",     "utof",     "ftos",       "fadd",       "fsub",          "fmul",     "fdiv",
    "fmin",     "fmax"};

} // namespace

std::string_view name_of(Op op) { return op_names[static_cast<std::size_t>(op)]; }

std::optional<Op> op_named(std::string_view name) {
  const auto *found = std::ranges::find(op_names, name);
  if (found == op_names.end()) return std::nullopt;
  return static_cast<Op>(found - op_names.begin());
}

std::optional<std::uint64_t> fold(Op op, unsigned bits, std::uint64_t a, std::uint64_t b) {
  const std::int64_t x = sign_extend(a, bits);
  const std::int64_t y = sign_extend(b, bits);
  const auto wrap = [bits](std::uint64_t value) { return zero_extend(value, bits); };
  switch (op) {
  case Op::Add: return wrap(a + b);
  case Op::Sub: return wrap(a - b);
  case Op::Mul: return wrap(a * b);
  case Op::SMul24:
    if (x != sign_extend(x, 24) || y != sign_extend(y, 24)) return std::nullopt;
    return wrap(a * b);
  case Op::UMul24:
    if ((a | b) >> 24 != 0) return std::nullopt;
    return wrap(a * b);
  case Op::UDiv:
  case Op::URem:
    if (b == 0) return std::nullopt;
    return op == Op::UDiv ? a / b : a % b;
  case Op::SDiv:
  case Op::SRem:
    if (y == 0 || (y == -1 && a == std::uint64_t{1} << (bits - 1))) return std::nullopt;
    return wrap(op == Op::SDiv ? x / y : x % y);
  case Op::And: return a & b;
  case Op::Or: return a | b;
  case Op::Xor: return a ^ b;
  case Op::SMin: return x < y ? a : b;
  case Op::SMax: return x > y ? a : b;
  case Op::UMin: return std::min(a, b);
  case Op::UMax: return std::max(a, b);
  case Op::Shl: return b < bits ? wrap(a << b) : 0;
  case Op::LShr: return b < bits ? a >> b : 0;
  case Op::AShr: return wrap(x >> std::min<std::uint64_t>(b, 63));
  case Op::Eq: return a == b;
  case Op::Ne: return a != b;
  case Op::ULt: return a < b;
  case Op::ULe: return a <= b;
  case Op::SLt: return x < y;
  case Op::SLe: return x <= y;
  default: return std::nullopt;
  }
}

std::vector<ExprId> reachable(std::span<const Expr> expressions, std::span<const ExprId> roots) {
  // Taking the largest id first brings the copies of a shared node together.
  std::priority_queue<ExprId> pending(roots.begin(), roots.end());
  std::vector<ExprId> found;
  while (!pending.empty()) {
    const ExprId id = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == id) continue;
    found.push_back(id);
    for (const ExprId operand : expressions[id].used_operands()) pending.push(operand);
  }
  std::ranges::reverse(found);
  return found;
}

} // namespace clcl::metadata
