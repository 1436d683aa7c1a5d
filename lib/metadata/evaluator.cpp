#include "metadata/evaluator.hpp"

#include "metadata/table.hpp"

#include <cstring>
#include <numeric>

namespace clcl::metadata {

Evaluator::Evaluator(const Kernel &kernel, const Grid &grid, std::span<const Argument> arguments,
                     const Box &box)
    : kernel_(kernel), grid_(grid), arguments_(arguments), slots_(kernel.expressions.size()) {
  values_.reserve(std::min<std::size_t>(slots_.size(), 64));
  std::array<bool, 3> sees_groups{};
  for (const Expr &expr : kernel.expressions)
    if (expr.op == Op::GroupId || expr.op == Op::LocalId) sees_groups[expr.value] = true;
  for (unsigned d = 0; d < 3; ++d) {
    const Wide size = grid.local[d];
    const Interval groups{box.first[d], Wide{box.first[d]} + box.count[d] - 1};
    if (sees_groups[d]) {
      group_ids_[d] = space_.variable(groups, true);
      local_ids_[d] = space_.variable({0, size - 1}, true);
      global_ids_[d] = sum(local_ids_[d], static_cast<std::int64_t>(size), group_ids_[d], 64);
    } else {
      global_ids_[d] = space_.variable(groups.times(size) + Interval{0, size - 1}, true);
    }
    global_ids_[d].constant += grid.offset[d];
  }
}

void Evaluator::roll_back(const Mark &mark) {
  space_.roll_back(mark.space);
  for (; values_.size() > mark.values; values_.pop_back()) slots_[values_.back().first] = 0;
  derived_.resize(mark.derived);
}

Interval Evaluator::window(unsigned bits, bool is_signed) {
  const Wide low = is_signed ? -power_of_two(bits - 1) : 0;
  return {low, low + power_of_two(bits) - 1};
}

void Evaluator::remember(ExprId id, const Form &form) {
  values_.emplace_back(id, form);
  slots_[id] = values_.size();
}

VariableId Evaluator::vary(ExprId id, Interval range) {
  remember(id, space_.variable(range, true));
  return values_.back().second.variables[0];
}

Form Evaluator::value(ExprId id) {
  if (node(id).op == Op::Constant) return {sign_extend(node(id).value, node(id).bits)};
  if (slots_[id] == 0) {
    const Step step(*this);
    remember(id, exhausted() ? anything(node(id).bits) : compute(id));
  }
  return values_[slots_[id] - 1].second;
}

Form Evaluator::compute(ExprId id) {
  const Expr &expr = node(id);
  if (arity(expr.op) == 0) return leaf(id);
  if (expr.op == Op::Load) return load(expr);
  if (uses_floats(expr.op)) return expr.op == Op::FToS ? rounded(expr) : anything(expr.bits);
  if (expr.op == Op::Trunc) return sum({}, 1, value(expr.operands[0]), expr.bits);
  if (arity(expr.op) == 1) return number(expr.operands[0], expr.op == Op::SExt);
  if (expr.op == Op::Select) return select(expr);
  return is_comparison(expr.op) ? compare(expr) : binary(expr);
}

Form Evaluator::leaf(ExprId id) {
  const Expr &expr = node(id);
  switch (expr.op) {
  case Op::Argument: {
    const std::size_t size = (expr.bits + 7) / 8;
    if (expr.value >= arguments_.size()) break;
    const std::span<const std::byte> bytes = arguments_[expr.value].value;
    if (expr.offset + size > bytes.size()) break;
    std::uint64_t raw = 0;
    std::memcpy(&raw, bytes.data() + expr.offset, size);
    return {sign_extend(raw, expr.bits)};
  }
  case Op::NonNull:
    if (expr.value >= arguments_.size()) break;
    return {arguments_[expr.value].buffer_size != 0};
  case Op::Counter: return counter(id);
  case Op::WorkDim: return {grid_.dimensions};
  case Op::GlobalId: return global_ids_[expr.value];
  case Op::GroupId: return group_ids_[expr.value];
  case Op::LocalId: return local_ids_[expr.value];
  case Op::LocalSize: return {grid_.local[expr.value]};
  case Op::NumGroups: return {grid_.groups[expr.value]};
  case Op::GlobalOffset: return {grid_.offset[expr.value]};
  default: break;
  }
  return anything(expr.bits);
}

Form Evaluator::load(const Expr &expr) {
  if (expr.value >= arguments_.size() || !arguments_[expr.value].table) return anything(expr.bits);
  const Form at = number(expr.operands[0], true);
  std::int64_t stride = 0;
  for (unsigned i = 0; i < at.size; ++i) stride = std::gcd(stride, at.coefficients[i]);
  const Interval values = arguments_[expr.value].table->values(
      space_.range(at), std::max<std::int64_t>(stride, 1), at.constant, expr.bits / 8);
  return values.empty() ? anything(expr.bits) : space_.variable(values);
}

Form Evaluator::sum(const Form &a, std::int64_t factor, const Form &b, unsigned bits) {
  const std::optional<Form> result = add_multiple(a, factor, b, bits);
  return result ? *result : anything(bits);
}

/// `a - b` over the integers, for two numbers of at most 64 bits.
Form Evaluator::difference(const Form &a, const Form &b) {
  if (const std::optional<Form> result = add_multiple(a, -1, b)) return *result;
  const Interval range = space_.range(a) + space_.range(b).times(-1);
  return space_.variable(range.meet({-power_of_two(64), power_of_two(64)}));
}

/// The form moved into `target` by a multiple of its size, a power of two, if one multiple serves
/// for all its values.
std::optional<Form> Evaluator::fit(const Form &form, Interval target) const {
  const auto try_range = [&](Interval range) -> std::optional<Form> {
    const Wide distance = (range.low - target.low) & ~target.width();
    if (range.high - distance > target.high) return std::nullopt;
    Form moved = form;
    moved.constant -= distance;
    return moved;
  };
  const std::optional<Form> quick = try_range(space_.plain_range(form));
  return quick ? quick : try_range(space_.range(form));
}

Form Evaluator::number(ExprId id, bool is_signed) {
  const Form form = value(id);
  const Interval target = window(node(id).bits, is_signed);
  if (const std::optional<Form> fitted = fit(form, target)) return *fitted;
  return derive(form, target.width() + 1, target.low, target);
}

Form Evaluator::derive(const Form &source, Wide divisor, std::optional<Wide> low, Interval range) {
  for (const Derived &known : derived_)
    if (known.divisor == divisor && known.low == low && known.source.constant == source.constant &&
        known.source.same_terms(source))
      return known.result;
  derived_.push_back({source, divisor, low, space_.variable(range)});
  return derived_.back().result;
}

} // namespace clcl::metadata
