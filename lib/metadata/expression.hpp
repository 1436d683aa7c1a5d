// Integer expressions over work-item ids, launch sizes, scalar arguments and loop counters.
#pragma once

#include <array>
#include <cstdint>

namespace clcl::metadata {

/// An index into `Kernel::expressions`. Operands always come before their users.
using ExprId = std::uint32_t;

enum class Op : std::uint8_t {
  Constant,
  Argument,
  Unknown,
};

/// One node. It wraps at `bits`, as the kernel's own arithmetic does.
struct Expr {
  Op op = Op::Unknown;
  std::uint8_t bits = 64;
  std::array<ExprId, 3> operands{};
  std::uint64_t value = 0;
};

} // namespace clcl::metadata
