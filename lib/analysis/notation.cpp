#include "analysis/notation.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>

namespace clcl::analysis {
namespace {

using metadata::Expr;
using metadata::ExprId;
using metadata::Op;

/// How tightly an operator binds, loosest first.
enum class Binding : std::uint8_t {
  Choice,
  Either,
  Both,
  Bits,
  Comparison,
  Shift,
  Sum,
  Product,
  Atom
};

struct Infix {
  std::string_view symbol;
  Binding binding;
};

std::optional<Infix> infix_of(const Expr &expr) {
  switch (expr.op) {
  case Op::FAdd:
  case Op::Add: return Infix{"+", Binding::Sum};
  case Op::FSub:
  case Op::Sub: return Infix{"-", Binding::Sum};
  case Op::FMul:
  case Op::Mul:
  case Op::SMul24:
  case Op::UMul24: return Infix{"*", Binding::Product};
  case Op::FDiv:
  case Op::UDiv:
  case Op::SDiv: return Infix{"/", Binding::Product};
  case Op::URem:
  case Op::SRem: return Infix{"%", Binding::Product};
  case Op::And: return expr.bits == 1 ? Infix{"&&", Binding::Both} : Infix{"&", Binding::Bits};
  case Op::Or: return expr.bits == 1 ? Infix{"||", Binding::Either} : Infix{"|", Binding::Bits};
  case Op::Xor: return Infix{"^", Binding::Bits};
  case Op::Shl: return Infix{"<<", Binding::Shift};
  case Op::LShr:
  case Op::AShr: return Infix{">>", Binding::Shift};
  case Op::Eq: return Infix{"==", Binding::Comparison};
  case Op::Ne: return Infix{"!=", Binding::Comparison};
  case Op::ULt:
  case Op::SLt: return Infix{"<", Binding::Comparison};
  case Op::ULe:
  case Op::SLe: return Infix{"<=", Binding::Comparison};
  default: return std::nullopt;
  }
}

std::string bracket(std::string text, Binding own, Binding needed) {
  return own < needed ? "(" + std::move(text) + ")" : text;
}

/// `id` without the casts that the notation leaves out.
ExprId uncast(const metadata::Kernel &kernel, ExprId id) {
  for (const Expr *expr = &kernel.expressions[id];
       is_cast(expr->op) && (expr->op != Op::Trunc || expr->bits >= 32);
       expr = &kernel.expressions[id])
    id = expr->operands[0];
  return id;
}

std::string plus(const std::string &sum, const std::string &term) {
  if (sum.empty()) return term;
  return term.starts_with('-') ? sum + " - " + term.substr(1) : sum + " + " + term;
}

/// The variable that stands for the loop: the first that it tests, or else the first that counts.
const LoopVariable *main_variable(const metadata::Kernel &kernel, std::uint32_t loop,
                                  std::span<const LoopVariable> variables) {
  const std::vector<ExprId> tested = reachable(kernel.expressions, kernel.loops[loop].conditions);
  const LoopVariable *found = nullptr;
  for (const LoopVariable &variable : variables) {
    if (!uses_counter(kernel, {&variable.value, 1}, loop)) continue;
    if (std::ranges::binary_search(tested, variable.value)) return &variable;
    if (found == nullptr) found = &variable;
  }
  return found;
}

/// A number of bytes: the sum of a constant and of terms that vary.
struct Offset {
  std::vector<ExprId> terms;
  std::int64_t constant = 0;
};

} // namespace

/// Spells one expression, with a bounded effort.
class Notation::Speller {
public:
  explicit Speller(const Notation &notation) : notation_(notation), kernel_(notation.kernel_) {}

  /// In brackets unless it binds at least as tightly as `needed`.
  std::string text(ExprId id, Binding needed = Binding::Choice) {
    const auto variable = notation_.variables_.find(id);
    return variable != notation_.variables_.end() ? variable->second : formula(id, needed);
  }

  /// Like `text`, but spells out the value of a loop's variable.
  std::string formula(ExprId id, Binding needed) {
    const Expr &expr = kernel_.expressions[id];
    if (arity(expr.op) == 0) return leaf(expr);
    if (!spend()) return "...";
    const auto [a, b, c] = expr.operands;
    if (expr.op == Op::Load)
      return part_of(expr.value, split_offset(a), expr.bits / 8, /*in_expression=*/true);
    if (uses_floats(expr.op)) return float_operation(expr, needed);
    if (expr.op == Op::Trunc && expr.bits < 32) return fmt::format("low{}({})", expr.bits, text(a));
    if (arity(expr.op) == 1) return text(a, needed);
    if (expr.op == Op::Select) {
      const std::string test = text(a, Binding::Either);
      const std::string yes = text(b, Binding::Either);
      return bracket(fmt::format("{} ? {} : {}", test, yes, text(c)), Binding::Choice, needed);
    }
    const std::optional<Infix> infix = infix_of(expr);
    if (!infix) {
      const std::string first = text(a);
      return fmt::format("{}({}, {})", name_of(expr.op).substr(1), first, text(b));
    }
    const auto tighter = static_cast<Binding>(static_cast<int>(infix->binding) + 1);
    const bool mixes = infix->binding == Binding::Bits || infix->binding == Binding::Shift;
    const std::string left = text(a, mixes ? Binding::Atom : infix->binding);
    const Expr &right = kernel_.expressions[b];
    if (expr.op == Op::Add && right.op == Op::Constant && leaf(right).starts_with('-'))
      return bracket(left + " - " + leaf(right).substr(1), Binding::Sum, needed);
    return bracket(
        fmt::format("{} {} {}", left, infix->symbol, text(b, mixes ? Binding::Atom : tighter)),
        infix->binding, needed);
  }

  Offset split_offset(ExprId id) {
    Offset offset;
    for (std::vector<ExprId> pending{id}; !pending.empty();) {
      const ExprId term = pending.back();
      const Expr &expr = kernel_.expressions[term];
      pending.pop_back();
      if (expr.op == Op::Constant)
        offset.constant = std::int64_t(offset.constant + expr.value);
      else if (expr.op == Op::Add && !notation_.variables_.contains(term) && spend_on_division())
        pending.insert(pending.end(), {expr.operands[1], expr.operands[0]});
      else
        offset.terms.push_back(term);
    }
    return offset;
  }

  /// The `size` bytes at `offset` in a value parameter, or in what a pointer points to, by indices
  /// and members as far as the offset shows them.
  std::string part_of(std::uint32_t parameter, Offset offset, std::uint64_t size,
                      bool in_expression) {
    std::string path = kernel_.parameters[parameter].name;
    const Layout *layout = &notation_.names_.parameters[parameter];
    bool is_element = is_buffer(kernel_.parameters[parameter].kind);
    while (layout != nullptr && layout->size != 0) {
      if (is_element && !append_index(path, offset, std::int64_t(layout->size))) break;
      if (offset.terms.empty() && offset.constant == 0) {
        if (size == layout->size) return path;
        if (is_element && size != 0 && size % layout->size == 0 && !in_expression)
          return fmt::format("{} elements from {}", size / layout->size, path);
      }
      is_element = layout->is_array;
      layout = is_element ? layout->parts.data() : append_member(path, offset, size, *layout);
    }
    std::string rest;
    for (const ExprId term : offset.terms) rest = plus(rest, text(term, Binding::Sum));
    if (offset.constant != 0 || rest.empty()) rest = plus(rest, std::to_string(offset.constant));
    if (in_expression) return fmt::format("{}.byte({})", path, rest);
    return fmt::format("{} byte{} at byte {} of {}", size, size == 1 ? "" : "s", rest, path);
  }

private:
  /// Moves the multiples of `unit` from `offset` into an index. False, with nothing changed, if the
  /// offset varies and shows no such multiple.
  bool append_index(std::string &path, Offset &offset, std::int64_t unit) {
    std::string index;
    std::erase_if(offset.terms, [&](ExprId term) {
      const std::optional<std::string> part = quotient(term, unit, Binding::Sum);
      if (part) index = plus(index, *part);
      return part.has_value();
    });
    if (index.empty() && !offset.terms.empty()) return false;
    const std::int64_t rest = offset.constant % unit;
    const std::int64_t whole = offset.constant / unit - (rest < 0 ? 1 : 0);
    offset.constant = rest < 0 ? rest + unit : rest;
    if (whole != 0 || index.empty()) index = plus(index, std::to_string(whole));
    path += '[' + index + ']';
    return true;
  }

  /// Enters the member that holds the bytes, if there is one.
  static const Layout *append_member(std::string &path, Offset &offset, std::uint64_t size,
                                     const Layout &owner) {
    const auto start = std::uint64_t(offset.constant);
    for (const Layout &member : owner.parts) {
      if (start < member.offset || start + size > member.offset + member.size ||
          (!offset.terms.empty() && member.parts.empty()))
        continue;
      if (!member.name.empty()) path += '.' + member.name;
      offset.constant -= std::int64_t(member.offset);
      return &member;
    }
    return nullptr;
  }

  /// `id / unit`, if the shape of the expression shows it to be a multiple.
  std::optional<std::string> quotient(ExprId id, std::int64_t unit, Binding needed) {
    const Expr &expr = kernel_.expressions[id];
    const auto [a, b, c] = expr.operands;
    if (unit == 1) return text(id, needed);
    if (expr.op == Op::Constant) {
      const std::int64_t value = metadata::sign_extend(expr.value, expr.bits);
      if (value % unit != 0) return std::nullopt;
      return std::to_string(value / unit);
    }
    if (!spend_on_division()) return std::nullopt;
    if (uncast(kernel_, id) != id) return quotient(a, unit, needed);
    if (expr.op == Op::Add) {
      const std::optional<std::string> left = quotient(a, unit, Binding::Sum);
      const std::optional<std::string> right = quotient(b, unit, Binding::Sum);
      if (left && right) return bracket(plus(*left, *right), Binding::Sum, needed);
    } else if (expr.op == Op::Mul) {
      const std::optional<std::string> factor = quotient(b, unit, Binding::Product);
      if (factor == "1") return text(a, needed);
      if (factor) return text(a, Binding::Product) + " * " + *factor;
      if (const Expr &right = kernel_.expressions[b];
          right.op == Op::Constant && right.value != 0 && std::uint64_t(unit) % right.value == 0)
        return quotient(a, unit / std::int64_t(right.value), needed);
    } else if (expr.op == Op::Select) {
      const std::optional<std::string> yes = quotient(b, unit, Binding::Either);
      const std::optional<std::string> no = quotient(c, unit, Binding::Choice);
      if (yes && no)
        return bracket(fmt::format("{} ? {} : {}", text(a, Binding::Either), *yes, *no),
                       Binding::Choice, needed);
    }
    return std::nullopt;
  }

  /// Shared nodes can make the full text exponentially long.
  bool spend() { return ++operations_ <= 60; }
  bool spend_on_division() { return ++divisions_ <= 200; }

  /// Like `text`, for a node that holds a float.
  std::string float_text(ExprId id, Binding needed) {
    const Expr &expr = kernel_.expressions[id];
    if (expr.op == Op::Constant)
      return fmt::format("{:#}", std::bit_cast<float>(std::uint32_t(expr.value)));
    if (expr.op != Op::Select || !spend()) return text(id, needed);
    const std::string test = text(expr.operands[0], Binding::Either);
    const std::string yes = float_text(expr.operands[1], Binding::Either);
    return bracket(
        fmt::format("{} ? {} : {}", test, yes, float_text(expr.operands[2], Binding::Choice)),
        Binding::Choice, needed);
  }

  std::string float_operation(const Expr &expr, Binding needed) {
    const auto [a, b, c] = expr.operands;
    if (expr.op == Op::FToS) return fmt::format("round({})", float_text(a, Binding::Choice));
    if (arity(expr.op) == 1) return "(float)" + text(a, Binding::Atom);
    const std::optional<Infix> infix = infix_of(expr);
    const std::string left = float_text(a, infix ? infix->binding : Binding::Choice);
    if (!infix)
      return fmt::format("{}({}, {})", name_of(expr.op), left, float_text(b, Binding::Choice));
    return bracket(fmt::format("{} {} {}", left, infix->symbol, float_text(b, Binding::Atom)),
                   infix->binding, needed);
  }

  std::string leaf(const Expr &expr) {
    switch (expr.op) {
    case Op::Constant:
      if (expr.bits < 32) return std::to_string(expr.value);
      return std::to_string(metadata::sign_extend(expr.value, expr.bits));
    case Op::Argument: {
      const metadata::Parameter &parameter = kernel_.parameters[expr.value];
      if (is_image(parameter.kind))
        return fmt::format("{}({})",
                           std::array{"width", "height", "depth"}[std::min(expr.offset / 4, 2U)],
                           parameter.name);
      if (expr.offset == 0 && parameter.size * 8 <= expr.bits) return parameter.name;
      return part_of(expr.value, {.constant = expr.offset}, expr.bits / 8, /*in_expression=*/true);
    }
    case Op::NonNull: return kernel_.parameters[expr.value].name;
    case Op::Unknown: return fmt::format("?{}", expr.value);
    case Op::Counter: {
      const NamedLoop &loop = notation_.loops_[expr.value];
      return loop.value ? fmt::format("rounds({})", loop.name) : loop.name;
    }
    case Op::WorkDim: return "work_dim()";
    default: return fmt::format("{}({})", name_of(expr.op), expr.value);
    }
  }

  const Notation &notation_;
  const metadata::Kernel &kernel_;
  unsigned operations_ = 0, divisions_ = 0;
};

Notation::Notation(const metadata::Kernel &kernel, const SourceNames &names)
    : kernel_(kernel), names_(names) {
  for (std::uint32_t index = 0; index < kernel.loops.size(); ++index) {
    const bool copies = index >= names.loops.size();
    const LoopVariable *variable =
        copies ? nullptr : main_variable(kernel, index, names.loops[index].variables);
    NamedLoop loop{variable != nullptr ? variable->name : copies ? "element" : "round"};
    // A function that was inlined may use the names of its caller.
    const auto is_taken = [&] {
      for (auto outer = kernel.loops[index].parent; outer; outer = kernel.loops[*outer].parent)
        if (loops_[*outer].name == loop.name) return true;
      return std::ranges::count(kernel.parameters, loop.name, &metadata::Parameter::name) != 0;
    };
    while (is_taken()) loop.name += '\'';
    if (variable != nullptr) {
      loop.value = uncast(kernel, variable->value);
      variables_[*loop.value] = loop.name;
    }
    loops_.push_back(std::move(loop));
  }
}

std::string Notation::expression(ExprId id) const { return Speller(*this).text(id); }

std::string Notation::conditions(std::span<const ExprId> ids) const {
  std::string text;
  for (const ExprId id : ids) {
    if (!text.empty()) text += " && ";
    text += Speller(*this).text(id, ids.size() > 1 ? Binding::Both : Binding::Choice);
  }
  return text;
}

std::string Notation::memory(const metadata::Access &access) const {
  Speller speller(*this);
  return speller.part_of(access.parameter, speller.split_offset(*access.offset), access.size,
                         /*in_expression=*/false);
}

std::string Notation::loop(std::uint32_t index) const {
  const auto &[name, value] = loops_[index];
  std::string course = "counts from 0";
  if (value) {
    // Takes the operand that does not change off an operation, and leaves the other in `rest`.
    ExprId rest = *value;
    const auto peel = [&](Op op) -> std::optional<std::string> {
      const Expr &expr = kernel_.expressions[rest];
      for (unsigned i = 0; expr.op == op && i < 2; ++i)
        if (!uses_counter(kernel_, {&expr.operands[i], 1}, index)) {
          rest = expr.operands[1 - i];
          return expression(expr.operands[i]);
        }
      return std::nullopt;
    };
    const std::optional<std::string> start = peel(Op::Add), step = peel(Op::Mul);
    while (is_cast(kernel_.expressions[rest].op)) rest = kernel_.expressions[rest].operands[0];
    course = kernel_.expressions[rest].op == Op::Counter
                 ? "counts from " + start.value_or("0") + (step ? " in steps of " + *step : "")
                 : "is " + Speller(*this).formula(*value, Binding::Choice);
  }
  const std::vector<ExprId> &bounds = kernel_.loops[index].conditions;
  return fmt::format("loop {} {}{}", name, course,
                     bounds.empty() ? "" : " while " + conditions(bounds));
}

bool uses_counter(const metadata::Kernel &kernel, std::span<const ExprId> roots,
                  std::uint32_t loop) {
  return std::ranges::any_of(reachable(kernel.expressions, roots), [&](ExprId id) {
    return kernel.expressions[id].op == Op::Counter && kernel.expressions[id].value == loop;
  });
}

} // namespace clcl::analysis
