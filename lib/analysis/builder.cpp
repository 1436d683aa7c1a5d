#include "analysis/builder.hpp"

#include <algorithm>

namespace clcl::analysis {
namespace {

constexpr unsigned max_rewrite_depth = 8;
constexpr unsigned max_negation_depth = 64;

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor ||
         op == Op::Eq || op == Op::Ne;
}

/// The comparison that is true just when `expr` is false.
Expr opposite(Expr expr) {
  if (expr.op == Op::Eq || expr.op == Op::Ne) {
    expr.op = expr.op == Op::Eq ? Op::Ne : Op::Eq;
    return expr;
  }
  std::swap(expr.operands[0], expr.operands[1]);
  if (expr.op == Op::ULt || expr.op == Op::ULe)
    expr.op = expr.op == Op::ULt ? Op::ULe : Op::ULt;
  else
    expr.op = expr.op == Op::SLt ? Op::SLe : Op::SLt;
  return expr;
}

bool is_signed_order(Op op) { return op == Op::SLt || op == Op::SLe; }
bool is_order(Op op) { return op >= Op::ULt && op <= Op::SLe; }

} // namespace

std::size_t Builder::Hash::operator()(const Expr &expr) const {
  std::size_t hash = expr.value * 64 + static_cast<std::size_t>(expr.op);
  for (const ExprId word : {expr.operands[0], expr.operands[1], expr.operands[2], expr.offset})
    hash = hash * 1000003 + word;
  return hash * 67 + expr.bits;
}

std::vector<ExprId> Builder::parts_of(std::span<const ExprId> roots) const {
  std::vector<ExprId> parts = metadata::reachable(nodes_, roots);
  effort_.spend(parts.size() * Effort::expression);
  return parts;
}

ExprId Builder::intern(const Expr &expr) {
  effort_.spend(Effort::expression);
  const auto [entry, is_new] = ids_.try_emplace(expr, nodes_.size());
  if (is_new) nodes_.push_back(expr);
  return entry->second;
}

std::optional<std::uint64_t> Builder::constant_of(ExprId id) const {
  if (nodes_[id].op != Op::Constant) return std::nullopt;
  return nodes_[id].value;
}

ExprId Builder::constant(std::uint64_t value, unsigned bits) {
  return leaf(Op::Constant, bits, metadata::zero_extend(value, bits));
}

ExprId Builder::leaf(Op op, unsigned bits, std::uint64_t value, std::uint32_t offset) {
  return intern({op, static_cast<std::uint8_t>(bits), {}, value, offset});
}

ExprId Builder::resize(ExprId id, unsigned bits, bool is_signed) {
  const Expr from = node(id);
  if (from.bits == bits) return id;
  if (from.op == Op::Constant)
    return constant(is_signed ? metadata::sign_extend(from.value, from.bits) : from.value, bits);
  const bool narrows = bits < from.bits;
  if (metadata::is_cast(from.op) &&
      (narrows || from.op == Op::ZExt || (from.op == Op::SExt && is_signed)))
    return resize(from.operands[0], bits, from.op == Op::SExt);
  const Op widening = is_signed ? Op::SExt : Op::ZExt;
  return intern({narrows ? Op::Trunc : widening, static_cast<std::uint8_t>(bits), {id}});
}

ExprId Builder::plain(Op op, ExprId a, ExprId b) {
  return intern({op, static_cast<std::uint8_t>(metadata::is_comparison(op) ? 1 : bits(a)), {a, b}});
}

bool Builder::are_opposite(ExprId a, ExprId b) const {
  if (metadata::is_comparison(nodes_[a].op)) return opposite(nodes_[a]) == nodes_[b];
  const auto known = negations_.find(a);
  return known != negations_.end() && known->second == b;
}

std::optional<ExprId> Builder::simplify_arithmetic(Op op, ExprId a, ExprId b) {
  const std::optional<std::uint64_t> right = constant_of(b);
  const bool logical = op == Op::And || op == Op::Or;
  if (right == 0 && (op == Op::Mul || op == Op::And)) return b;
  if (right == 0 &&
      (op == Op::Add || op == Op::Sub || op == Op::Or || op == Op::Xor || metadata::is_shift(op)))
    return a;
  if (right == 1 && (op == Op::Mul || op == Op::UDiv)) return a;
  if (logical && right == metadata::zero_extend(~0ULL, bits(a))) return op == Op::And ? a : b;
  if (logical && a == b) return a;
  if (logical && bits(a) == 1 && are_opposite(a, b)) return constant(op == Op::Or, 1);
  if (op == Op::Xor && bits(a) == 1 && right == 1) return negation(a);
  return std::nullopt;
}

std::optional<ExprId> Builder::simplify_comparison(Op op, ExprId a, ExprId b) {
  const Expr left = node(a);
  const Expr right = node(b);
  if (is_order(op)) {
    const bool is_signed = is_signed_order(op);
    if (right.op == (is_signed ? Op::SMin : Op::UMin)) {
      const ExprId first = binary(op, a, right.operands[0]);
      return binary(Op::And, first, binary(op, a, right.operands[1]));
    }
    if (left.op == (is_signed ? Op::SMax : Op::UMax)) {
      const ExprId first = binary(op, left.operands[0], b);
      return binary(Op::And, first, binary(op, left.operands[1], b));
    }
    return std::nullopt;
  }
  // Flags, and the codes by which Clang routes jumps out of a scope, turn back into conditions.
  if (right.op != Op::Constant) return std::nullopt;
  if (left.bits == 1) return (right.value == 1) == (op == Op::Eq) ? a : negation(a);
  if ((left.op == Op::ZExt || left.op == Op::SExt) && right.value == 0)
    return binary(op, left.operands[0], constant(0, bits(left.operands[0])));
  const auto is_flag = [&](ExprId id) {
    return node(id).op == Op::ZExt && bits(node(id).operands[0]) == 1;
  };
  const auto [x, y, z] = left.operands;
  if ((left.op == Op::And || left.op == Op::Or) && right.value == 0 &&
      (left.op == Op::Or || is_flag(x) || is_flag(y))) {
    // With a flag on one side of an `And`, only the lowest bit of the other counts.
    const auto side = [&](ExprId id) {
      return left.op == Op::Or ? binary(Op::Ne, id, b) : lowest_bit(id);
    };
    const ExprId first = side(x);
    const ExprId set = binary(left.op, first, side(y));
    return op == Op::Ne ? set : negation(set);
  }
  const auto is_code = [&](ExprId id) {
    return constant_of(id) || is_flag(id) || node(id).op == Op::Select;
  };
  if (left.op == Op::Select && is_code(y) && is_code(z)) {
    const ExprId yes = binary(op, y, b);
    return select(x, yes, binary(op, z, b));
  }
  return std::nullopt;
}

ExprId Builder::lowest_bit(ExprId id) {
  const Expr expr = node(id);
  if (expr.op == Op::And && depth_ < max_rewrite_depth) {
    ++depth_;
    const ExprId first = lowest_bit(expr.operands[0]);
    const ExprId second = lowest_bit(expr.operands[1]);
    --depth_;
    return binary(Op::And, first, second);
  }
  return resize(id, 1, false);
}

ExprId Builder::binary(Op op, ExprId a, ExprId b) {
  if (constant_of(a) && constant_of(b))
    if (const auto folded = metadata::fold(op, bits(a), *constant_of(a), *constant_of(b)))
      return constant(*folded, metadata::is_comparison(op) ? 1 : bits(a));
  if (commutes(op) && constant_of(a)) std::swap(a, b);
  std::optional<ExprId> simpler;
  ++depth_;
  if (!metadata::is_comparison(op))
    simpler = simplify_arithmetic(op, a, b);
  else if (depth_ <= max_rewrite_depth)
    simpler = simplify_comparison(op, a, b);
  --depth_;
  return simpler ? *simpler : plain(op, a, b);
}

ExprId Builder::select(ExprId condition, ExprId yes, ExprId no) {
  if (const auto known = constant_of(condition)) return *known != 0 ? yes : no;
  if (yes == no) return yes;
  if (bits(yes) == 1) {
    if (constant_of(yes) == 1) return binary(Op::Or, condition, no);
    if (constant_of(no) == 1) return binary(Op::Or, negation(condition), yes);
    const ExprId taken = binary(Op::And, condition, yes);
    return binary(Op::Or, taken, binary(Op::And, negation(condition), no));
  }
  const Expr test = node(condition);
  const auto [lesser, greater, unused] = test.operands;
  if (is_order(test.op) && lesser == yes && greater == no)
    return binary(is_signed_order(test.op) ? Op::SMin : Op::UMin, yes, no);
  if (is_order(test.op) && lesser == no && greater == yes)
    return binary(is_signed_order(test.op) ? Op::SMax : Op::UMax, yes, no);
  return intern({Op::Select, node(yes).bits, {condition, yes, no}});
}

ExprId Builder::negation(ExprId condition) {
  if (const auto known = negations_.find(condition); known != negations_.end())
    return known->second;
  const Expr expr = node(condition);
  ExprId result = 0;
  if (expr.op == Op::Constant) {
    result = constant(expr.value ^ 1, 1);
  } else if (metadata::is_comparison(expr.op)) {
    const Expr turned = opposite(expr);
    result = expr.op == Op::Eq || expr.op == Op::Ne
                 ? intern(turned)
                 : binary(turned.op, turned.operands[0], turned.operands[1]);
  } else if ((expr.op == Op::And || expr.op == Op::Or) && depth_ < max_negation_depth) {
    ++depth_;
    const ExprId first = negation(expr.operands[0]);
    const ExprId second = negation(expr.operands[1]);
    --depth_;
    result = binary(expr.op == Op::And ? Op::Or : Op::And, first, second);
  } else {
    result = plain(Op::Eq, condition, constant(0, 1));
  }
  negations_.emplace(condition, result);
  // The way back from a conjunction is itself, but a comparison may turn into a better one.
  if (!metadata::is_comparison(expr.op)) negations_.emplace(result, condition);
  return result;
}

void Builder::add_conjuncts(ExprId condition, std::vector<ExprId> &conditions) const {
  std::vector<ExprId> pending{condition};
  for (unsigned opened = 0; !pending.empty();) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (nodes_[id].op == Op::And && ++opened <= 32)
      pending.insert(pending.end(), {nodes_[id].operands[1], nodes_[id].operands[0]});
    else if (constant_of(id) != 1 && std::ranges::find(conditions, id) == conditions.end())
      conditions.push_back(id);
  }
}

} // namespace clcl::analysis
