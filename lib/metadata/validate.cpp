#include "metadata/validate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace clcl::metadata {
namespace {

bool names_buffer(const Kernel &kernel, std::uint64_t parameter) {
  return parameter < kernel.parameters.size() && is_buffer(kernel.parameters[parameter].kind);
}

bool are_conditions(const Kernel &kernel, const std::vector<ExprId> &ids) {
  return std::ranges::all_of(ids, [&](ExprId id) {
    return id < kernel.expressions.size() && kernel.expressions[id].bits == 1;
  });
}

bool widths_agree(const Kernel &kernel, const Expr &node) {
  const auto bits = [&](unsigned i) { return kernel.expressions[node.operands[i]].bits; };
  if (arity(node.op) == 0) return node.op != Op::NonNull || node.bits == 1;
  if (node.op == Op::Load) return bits(0) == 64 && node.bits % 8 == 0;
  if (node.op == Op::FToS) return bits(0) == 32;
  if (uses_floats(node.op))
    return node.bits == 32 && (arity(node.op) == 1 || (bits(0) == 32 && bits(1) == 32));
  if (node.op == Op::Trunc) return bits(0) > node.bits;
  if (arity(node.op) == 1) return bits(0) < node.bits;
  if (node.op == Op::Select) return bits(0) == 1 && bits(1) == node.bits && bits(2) == node.bits;
  if (is_comparison(node.op)) return node.bits == 1 && bits(0) == bits(1);
  return bits(0) == node.bits && (is_shift(node.op) || bits(1) == node.bits);
}

const char *expression_defect(const Kernel &kernel, ExprId id) {
  const Expr &node = kernel.expressions[id];
  if (node.bits < 1 || node.bits > 64) return "has a width outside 1 to 64";
  if (std::ranges::any_of(node.used_operands(), [&](ExprId operand) { return operand >= id; }))
    return "has an operand that does not come before it";
  if (!widths_agree(kernel, node)) return "has the wrong width for its operation";
  if (node.op == Op::Constant && node.value != zero_extend(node.value, node.bits))
    return "is too large for its width";
  if (node.op == Op::Argument &&
      (node.value >= kernel.parameters.size() || names_buffer(kernel, node.value) ||
       kernel.parameters[node.value].kind == ParameterKind::Local))
    return "names no value parameter";
  if ((node.op == Op::NonNull || node.op == Op::Load) && !names_buffer(kernel, node.value))
    return "names no buffer";
  if (node.op == Op::Counter && node.value >= kernel.loops.size()) return "names no loop";
  if (node.op == Op::Counter && node.bits != 64) return "is a counter of less than 64 bits";
  if (has_dimension(node.op) && node.value > 2) return "names no dimension";
  return nullptr;
}

const char *access_defect(const Kernel &kernel, const Access &access) {
  if (access.parameter >= kernel.parameters.size() ||
      !allows(kernel.parameters[access.parameter].kind, AccessKind::Read))
    return "names no buffer or image";
  if (access.offset && (*access.offset >= kernel.expressions.size() ||
                        kernel.expressions[*access.offset].bits != 64))
    return "has an offset that is no 64-bit expression";
  if (access.slot && (*access.slot >= kernel.expressions.size() ||
                      kernel.expressions[*access.slot].op != Op::Unknown))
    return "has a slot that is no unknown value";
  if (access.size >> 48 != 0) return "is too large";
  if (access.width > 8 || std::popcount(access.width) > 1) return "has no scalar's width";
  if (!are_conditions(kernel, access.guards)) return "has a guard that is no one-bit expression";
  return nullptr;
}

} // namespace

std::optional<std::string> find_defect(const Kernel &kernel) {
  if (kernel.reason.has_value() == (kernel.hazard == Hazard::None))
    return "its hazard contradicts its reason";
  if (!kernel.reason && !kernel.rewritten) return "it is splittable, but was not rewritten";
  if (!kernel.reason && may_store_addresses(kernel))
    return "it is splittable, but may store an address";
  if (const auto &size = kernel.required_local_size;
      size && !std::ranges::all_of(*size, [](auto side) { return side > 0 && side <= UINT32_MAX; }))
    return "its required local size is not made of positive 32-bit numbers";
  if (kernel.places && kernel.places->parameters.size() != kernel.parameters.size())
    return "its places are not those of its parameters";
  for (const std::uint32_t parameter : kernel.steady)
    if (!names_buffer(kernel, parameter)) return "a steady parameter is no buffer";
  for (ExprId id = 0; id < kernel.expressions.size(); ++id)
    if (const char *defect = expression_defect(kernel, id))
      return fmt::format("expression {} {}", id, defect);
  for (std::size_t i = 0; i < kernel.accesses.size(); ++i)
    if (const char *defect = access_defect(kernel, kernel.accesses[i]))
      return fmt::format("access {} {}", i, defect);
  for (std::size_t i = 0; i < kernel.loops.size(); ++i) {
    const Loop &loop = kernel.loops[i];
    if (loop.parent && *loop.parent >= i)
      return fmt::format("loop {} has a parent that does not come before it", i);
    if (!are_conditions(kernel, loop.conditions))
      return fmt::format("loop {} has a condition that is no one-bit expression", i);
  }
  return std::nullopt;
}

} // namespace clcl::metadata
