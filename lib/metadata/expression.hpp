// Expressions over work-item ids, launch sizes, scalar arguments and loop counters.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace clcl::metadata {

/// An index into `Kernel::expressions`. Operands always come before their users.
using ExprId = std::uint32_t;

enum class Op : std::uint8_t {
  Constant, ///< `value`, zero-extended.
  Argument, ///< The bits at byte `offset` of parameter `value`: see `metadata::Argument`.
  NonNull,  ///< One bit: whether buffer parameter `value` is not a null pointer.
  Unknown,  ///< Any value, but the same one wherever an access refers to this node.
  Counter,  ///< How often loop `value` has gone round since it was entered.
  WorkDim,
  // The work-item functions, for dimension `value`.
  GlobalId,
  GroupId,
  LocalId,
  LocalSize,
  NumGroups,
  GlobalOffset,
  /// What the kernel loads from buffer parameter `value`, through which it does not write, at the
  /// byte that the operand gives. Without the buffer's contents it is like an `Unknown`.
  Load,
  // Casts.
  ZExt,
  SExt,
  Trunc,
  // Both operands have the width of the result. Division by zero gives any value.
  Add,
  Sub,
  Mul,
  SMul24, ///< Any value unless both operands fit in 24 bits.
  UMul24,
  UDiv,
  SDiv,
  URem,
  SRem,
  And,
  Or,
  Xor,
  SMin,
  SMax,
  UMin,
  UMax,
  // The amount is unsigned, of any width, and not masked: a large one shifts everything out.
  Shl,
  LShr,
  AShr,
  // Comparisons of operands of one width. The result has one bit.
  Eq,
  Ne,
  ULt,
  ULe,
  SLt,
  SLe,
  Select, ///< The second operand if the first is true, else the third.
  // A 32-bit float is held as its bits. Each result may be a few units off in the last place, as
  // with relaxed mathematics.
  SToF,
  UToF,
  FToS, ///< Rounds either way, so two such nodes may differ. Any value if it does not fit.
  FAdd,
  FSub,
  FMul,
  FDiv,
  FMin,
  FMax,
};

constexpr bool is_cast(Op op) { return op >= Op::ZExt && op <= Op::Trunc; }
constexpr bool is_data(Op op) { return op == Op::Unknown || op == Op::Load; }
constexpr bool uses_floats(Op op) { return op >= Op::SToF; }
constexpr unsigned arity(Op op) {
  if (op < Op::Load) return 0;
  if (op <= Op::Trunc || (op >= Op::SToF && op <= Op::FToS)) return 1;
  return op == Op::Select ? 3 : 2;
}
constexpr bool has_dimension(Op op) { return op >= Op::GlobalId && op <= Op::GlobalOffset; }
constexpr bool is_id(Op op) { return op >= Op::GlobalId && op <= Op::LocalId; }
constexpr bool is_shift(Op op) { return op >= Op::Shl && op <= Op::AShr; }
constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::SLe; }

/// The spelling of `op` in JSON, and the reverse.
std::string_view name_of(Op op);
std::optional<Op> op_named(std::string_view name);

/// One node. It wraps at `bits`, from 1 to 64, as the kernel's own arithmetic does.
struct Expr {
  Op op = Op::Unknown;
  std::uint8_t bits = 64;
  std::array<ExprId, 3> operands{};
  std::uint64_t value = 0;
  std::uint32_t offset = 0;

  std::span<const ExprId> used_operands() const { return {operands.data(), arity(op)}; }
  bool operator==(const Expr &) const = default;
};

/// The low `bits` of `value`, as an unsigned and as a signed number.
constexpr std::uint64_t zero_extend(std::uint64_t value, unsigned bits) {
  return value << (64 - bits) >> (64 - bits);
}
constexpr std::int64_t sign_extend(std::uint64_t value, unsigned bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

/// The result of a binary operation or comparison on zero-extended constants of width `bits`.
/// Absent where OpenCL leaves it unspecified.
std::optional<std::uint64_t> fold(Op op, unsigned bits, std::uint64_t a, std::uint64_t b);

/// The nodes that `roots` are made of, themselves included, ascending.
std::vector<ExprId> reachable(std::span<const Expr> expressions, std::span<const ExprId> roots);

} // namespace clcl::metadata
