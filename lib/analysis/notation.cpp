#include "analysis/notation.hpp"

#include <bit>
#include <charconv>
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

class Speller {
public:
  explicit Speller(const metadata::Kernel &kernel) : kernel_(kernel) {}

  /// In brackets unless it binds at least as tightly as `needed`.
  std::string text(ExprId id, Binding needed = Binding::Choice) {
    const Expr &expr = kernel_.expressions[id];
    if (arity(expr.op) == 0) return leaf(expr);
    if (!spend()) return "...";
    const auto [a, b, c] = expr.operands;
    if (expr.op == Op::Load) return loaded(expr);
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

  std::optional<std::string> quotient(ExprId id, std::int64_t unit, Binding needed) {
    const Expr &expr = kernel_.expressions[id];
    const auto [a, b, c] = expr.operands;
    if (unit == 1) return text(id, needed);
    if (expr.op == Op::Constant) {
      const auto value = static_cast<std::int64_t>(expr.value);
      if (value % unit != 0) return std::nullopt;
      return std::to_string(value / unit);
    }
    if (!spend()) return std::nullopt;
    if (expr.op == Op::Add) {
      const std::optional<std::string> left = quotient(a, unit, Binding::Sum);
      const std::optional<std::string> right = quotient(b, unit, Binding::Sum);
      if (left && right) return bracket(*left + " + " + *right, Binding::Sum, needed);
    } else if (expr.op == Op::Mul) {
      const std::optional<std::string> factor = quotient(b, unit, Binding::Product);
      if (factor == "1") return text(a, needed);
      if (factor) return text(a, Binding::Product) + " * " + *factor;
    } else if (expr.op == Op::Select) {
      const std::optional<std::string> yes = quotient(b, unit, Binding::Either);
      const std::optional<std::string> no = quotient(c, unit, Binding::Choice);
      if (yes && no)
        return bracket(fmt::format("{} ? {} : {}", text(a, Binding::Either), *yes, *no),
                       Binding::Choice, needed);
    }
    return std::nullopt;
  }

private:
  /// Shared nodes can make the full text exponentially long.
  bool spend() { return ++operations_ <= 60; }

  std::string loaded(const Expr &expr) {
    const metadata::Parameter &buffer = kernel_.parameters[expr.value];
    const auto index = element_size(buffer.type) == expr.bits / 8U
                           ? quotient(expr.operands[0], expr.bits / 8, Binding::Choice)
                           : std::nullopt;
    return index ? fmt::format("{}[{}]", buffer.name, *index)
                 : fmt::format("{}.byte({})", buffer.name, text(expr.operands[0]));
  }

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

  std::string leaf(const Expr &expr) const {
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
      return fmt::format("{}.byte{}", parameter.name, expr.offset);
    }
    case Op::NonNull: return kernel_.parameters[expr.value].name;
    case Op::Unknown: return fmt::format("?{}", expr.value);
    case Op::Counter: return fmt::format("#{}", expr.value);
    case Op::WorkDim: return "work_dim()";
    default: return fmt::format("{}({})", name_of(expr.op), expr.value);
    }
  }

  const metadata::Kernel &kernel_;
  unsigned operations_ = 0;
};

} // namespace

std::optional<std::uint64_t> element_size(std::string_view type) {
  constexpr std::pair<std::string_view, unsigned> scalars[] = {
      {"char", 1}, {"short", 2}, {"half", 2}, {"int", 4}, {"float", 4}, {"long", 8}, {"double", 8}};
  if (type.starts_with('u')) type.remove_prefix(1);
  for (const auto &[name, size] : scalars) {
    if (!type.starts_with(name)) continue;
    unsigned lanes = 1;
    const char *rest = std::from_chars(type.begin() + name.size(), type.end(), lanes).ptr;
    if (std::string_view(rest, type.end()) == "*" && lanes != 0)
      return size * (lanes == 3 ? 4 : lanes);
  }
  return std::nullopt;
}

std::string spell(const metadata::Kernel &kernel, ExprId id) { return Speller(kernel).text(id); }

std::string spell_all(const metadata::Kernel &kernel, std::span<const ExprId> conditions) {
  std::string text;
  for (const ExprId condition : conditions) {
    if (!text.empty()) text += " && ";
    text +=
        Speller(kernel).text(condition, conditions.size() > 1 ? Binding::Both : Binding::Choice);
  }
  return text;
}

std::optional<std::string> spell_quotient(const metadata::Kernel &kernel, ExprId id,
                                          std::uint64_t unit) {
  return Speller(kernel).quotient(id, static_cast<std::int64_t>(unit), Binding::Choice);
}

} // namespace clcl::analysis
