#include "random_kernel.hpp"

#include <fmt/core.h>

#include <random>

namespace clcl::test {
namespace {

using Bits = std::uint64_t;
using Signed = std::int64_t;

struct Type {
  const char *name;
  unsigned bits;
  bool is_signed;

  /// Values are kept extended to 64 bits as their type says, so this is C's conversion.
  Bits convert(Bits value) const {
    value <<= 64 - bits;
    return is_signed ? static_cast<Signed>(value) >> (64 - bits) : value >> (64 - bits);
  }
  bool less(Bits a, Bits b) const {
    return is_signed ? static_cast<Signed>(a) < static_cast<Signed>(b) : a < b;
  }
};

constexpr Type types[] = {{"int", 32, true},    {"uint", 32, false},  {"long", 64, true},
                          {"ulong", 64, false}, {"short", 16, true},  {"uchar", 8, false},
                          {"char", 8, true},    {"ushort", 16, false}};

struct WorkItem {
  Execution &execution;
  metadata::Index3 group, local;
  std::array<Bits, 64> variables{};
  Signed cursor = 0;
  unsigned rounds = 0;
};

struct Term {
  std::string text;
  std::function<Bits(const WorkItem &)> value;
};

enum class Flow : std::uint8_t { Next, Continue, Break, Return };

struct Statement {
  std::string text;
  std::function<Flow(WorkItem &)> run;
};

Term literal(Signed n) {
  return {fmt::format("({})", n), [n](const WorkItem &) { return n; }};
}

Term cast(Type type, const Term &term) {
  return {fmt::format("({}){}", type.name, term.text),
          [=](const WorkItem &item) { return type.convert(term.value(item)); }};
}

Bits divide(bool quotient, Type type, Bits a, Bits b) {
  if (b == 0) return a + 3;
  if (!type.is_signed) return quotient ? a / b : a % b;
  if (b == ~Bits{0}) return quotient ? -a : 0;
  const auto x = static_cast<Signed>(a);
  const auto y = static_cast<Signed>(b);
  return quotient ? x / y : x % y;
}

Bits apply(std::string_view op, Type type, Bits a, Bits b) {
  const unsigned amount = b % type.bits;
  if (op == "+") return a + b;
  if (op == "-") return a - b;
  if (op == "*") return a * b;
  if (op == "/" || op == "%") return divide(op == "/", type, a, b);
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if (op == "<<") return a << amount;
  if (op == ">>") return type.is_signed ? static_cast<Signed>(a) >> amount : a >> amount;
  if (op == "min" || op == "max") return type.less(a, b) == (op == "min") ? a : b;
  if (op == "==" || op == "!=") return (a == b) == (op == "==");
  if (op == "<" || op == ">=") return type.less(a, b) == (op == "<");
  return type.less(b, a) == (op == ">");
}

/// `type` is at least as wide as `int`.
Term operation(std::string_view op, Type type, const Term &left, const Term &right) {
  const Term a = cast(type, left);
  const Term b = cast(type, right);
  return {op.starts_with('m') ? fmt::format("{}({}, {})", op, a.text, b.text)
                              : fmt::format("({} {} {})", a.text, op, b.text),
          [=](const WorkItem &item) {
            return type.convert(apply(op, type, a.value(item), b.value(item)));
          }};
}

Statement sequence(const Statement &first, const Statement &second) {
  return {first.text + second.text, [=](WorkItem &item) {
            const Flow flow = first.run(item);
            return flow == Flow::Next ? second.run(item) : flow;
          }};
}

class Generator {
public:
  explicit Generator(std::uint64_t seed) : random_(seed), wildness_(seed % 4 * 12) {}

  Statement body() {
    const Term start = index();
    Statement all{fmt::format("global int *cursor = p0 + {};\n", start.text), [=](WorkItem &item) {
                    item.cursor = static_cast<Signed>(start.value(item));
                    return Flow::Next;
                  }};
    for (unsigned i = below(3); i > 0; --i) all = sequence(all, declare(type(), term(2)));
    for (unsigned i = 1 + below(3); i > 0; --i) all = sequence(all, statement(3, false));
    return sequence(all, access());
  }

private:
  struct Variable {
    unsigned slot;
    Type type;
  };

  unsigned below(std::size_t n) { return random_() % n; }
  bool wild() { return below(100) < wildness_; }
  Type wide_type() { return types[wild() ? below(4) : below(2) * 2]; }
  Type type() { return wild() ? types[below(8)] : wide_type(); }
  std::string_view one_of(std::initializer_list<std::string_view> words) {
    return words.begin()[below(words.size())];
  }
  static Term term_of(Variable variable) {
    return {fmt::format("v{}", variable.slot),
            [=](const WorkItem &item) { return item.variables[variable.slot]; }};
  }

  Term uniform() {
    const unsigned i = below(random_scalars);
    if (below(2) == 0)
      return {fmt::format("s{}", i),
              [i](const WorkItem &item) { return types[i].convert(item.execution.scalars[i]); }};
    constexpr Signed odd[] = {-1,  -4,    -7,         0,           127,     255,
                              256, 65535, 0x7fffffff, -0x7ffffff0, 1L << 32};
    return literal(wild() ? odd[below(std::size(odd))] : 1 + below(16));
  }

  Term work_item_query() {
    const unsigned kind = below(8);
    const unsigned d = below(3) == 0 ? 1 : 0;
    constexpr const char *names[] = {"group_id", "local_id", "global_size", "global_id"};
    return {fmt::format("get_{}({})", names[std::min(kind, 3U)], d), [=](const WorkItem &item) {
              const metadata::Grid &grid = item.execution.grid;
              if (kind < 2) return kind == 0 ? item.group[d] : item.local[d];
              if (kind == 2) return grid.groups[d] * grid.local[d];
              return grid.offset[d] + item.group[d] * grid.local[d] + item.local[d];
            }};
  }

  Term varying() {
    if (scope_.empty() || below(2) == 0) return work_item_query();
    return term_of(below(2) == 0 ? scope_.back() : scope_[below(scope_.size())]);
  }

  Term term(unsigned depth) {
    if (depth == 0) return below(5) == 0 ? uniform() : varying();
    const Type common = wide_type();
    const Term a = term(below(depth));
    if (!wild()) {
      const Term scaled = below(2) == 0 ? a : operation("*", common, a, uniform());
      const Term b = term(depth - 1);
      return operation(one_of({"+", "+", "-"}), common, scaled, b);
    }
    const unsigned kind = below(10);
    if (kind == 0) return cast(types[below(8)], a);
    if (kind == 1)
      return {fmt::format("data[{} & 63]", a.text),
              [=](const WorkItem &item) { return Bits(random_data(a.value(item) & 63)); }};
    const Term b = below(2) == 0 ? uniform() : term(depth - 1);
    if (kind <= 3) {
      const Term test = condition(depth - 1);
      const Term yes = cast(common, a);
      const Term no = cast(common, b);
      return {fmt::format("({} ? {} : {})", test.text, yes.text, no.text),
              [=](const WorkItem &item) { return (test.value(item) != 0 ? yes : no).value(item); }};
    }
    return operation(
        one_of({"*", "/", "/", "%", "%", "&", "&", "|", "^", "<<", ">>", "min", "max"}), common, a,
        b);
  }

  Term index() { return cast(type(), term(below(4))); }

  Term condition(unsigned depth) {
    if (depth > 0 && below(3) == 0) {
      const Term a = condition(depth - 1);
      const Term b = condition(depth - 1);
      const std::string_view op = one_of({"&&", "&&", "||", "&", "|"});
      const bool negated = below(4) == 0;
      return {fmt::format("{}({} {} {})", negated ? "!" : "", a.text, op, b.text),
              [=](const WorkItem &item) {
                return apply(op.substr(0, 1), types[0], a.value(item), b.value(item)) ^
                       Bits { negated };
              }};
    }
    const Term a = below(3) == 0 && !indices_.empty() ? indices_.back() : term(below(depth + 1));
    const Term b = below(4) == 0 ? term(below(depth + 1)) : uniform();
    const Type common = wide_type();
    return operation(one_of({"<", "<", "<", "<=", ">", ">=", "==", "!="}), common, a, b);
  }

  static Statement assign(Variable variable, const Term &term, std::string_view declaration = "") {
    return {fmt::format("{} v{} = {};\n", declaration, variable.slot, term.text),
            [=](WorkItem &item) {
              item.variables[variable.slot] = variable.type.convert(term.value(item));
              return Flow::Next;
            }};
  }

  Statement declare(Type type, const Term &initial) {
    scope_.push_back({slots_++, type});
    return assign(scope_.back(), initial, type.name);
  }

  Statement access() {
    if (below(8) == 0)
      return {"*cursor++ = 1;\n", [](WorkItem &item) {
                item.execution.written[0].insert(item.cursor++);
                return Flow::Next;
              }};
    const unsigned buffer = 1 + accesses_++ % (random_buffers - 1);
    Term at = index();
    if (!indices_.empty() && below(2) == 0)
      at = operation("+", wide_type(), indices_.back(), varying());
    if (!indices_.empty() && below(3) == 0) at = indices_.back();
    const bool writes = below(4) != 0;
    const std::string element = fmt::format("p{}[{}]", buffer, at.text);
    return {writes ? element + " = 1;\n" : "{ int unused = " + element + "; }\n",
            [=](WorkItem &item) {
              auto &touched = writes ? item.execution.written : item.execution.read;
              touched[buffer].insert(static_cast<Signed>(at.value(item)));
              return Flow::Next;
            }};
  }

  Statement block(unsigned depth, bool in_loop) {
    const std::size_t outer = scope_.size();
    Statement all = statement(depth, in_loop);
    if (below(2) == 0) all = sequence(all, statement(depth, in_loop));
    scope_.resize(outer);
    return {"{\n" + all.text + "}\n", all.run};
  }

  Statement branch(unsigned depth, bool in_loop) {
    // Guards on the very expression that is then used as an index are the common kind.
    indices_.push_back(index());
    const Term test = condition(2);
    const Statement yes = block(depth - 1, in_loop);
    const Statement no = below(3) == 0 ? block(depth - 1, in_loop)
                                       : Statement{"{}\n", [](WorkItem &) { return Flow::Next; }};
    indices_.pop_back();
    return {fmt::format("if ({}) {} else {}", test.text, yes.text, no.text),
            [=](WorkItem &item) { return (test.value(item) != 0 ? yes : no).run(item); }};
  }

  Statement cases(unsigned depth, bool in_loop) {
    const Term key = cast(types[0], term(1));
    const Statement first = block(depth - 1, in_loop);
    const Statement second = block(depth - 1, in_loop);
    return {fmt::format("switch ({}) {{ case 0: case 5: break; case 1: case 2: {} default: {} }}\n",
                        key.text, first.text, second.text),
            [=](WorkItem &item) {
              const Bits value = key.value(item);
              Flow flow = value == 0 || value == 5 ? Flow::Break : Flow::Next;
              if (value == 1 || value == 2) flow = first.run(item);
              if (flow == Flow::Next) flow = second.run(item);
              return flow == Flow::Break ? Flow::Next : flow;
            }};
  }

  /// Moves `variable` by one of two steps, of which the second is often none.
  Statement uneven_step(Variable variable) {
    const auto step = [&](const Term &amount) {
      return assign(variable, operation("+", wide_type(), term_of(variable), amount));
    };
    const Term test = condition(1);
    const Statement yes = step(uniform());
    const Statement no = step(below(2) == 0 ? literal(0) : uniform());
    return {fmt::format("if ({}) {} else {}", test.text, yes.text, no.text),
            [=](WorkItem &item) { return (test.value(item) != 0 ? yes : no).run(item); }};
  }

  /// The counter stays in scope afterwards.
  Statement loop(unsigned depth) {
    const Term limit = below(4) == 0 ? term(1) : uniform();
    const Term stride = wild() ? term(0) : below(2) == 0 ? literal(1) : uniform();
    const Term initial = below(2) == 0 ? literal(below(3)) : term(below(2));
    const Statement start = declare(type(), initial);
    const Variable counter = scope_.back();
    const std::string_view op = wild() ? one_of({"-", "-", "*", "/", ">>", "<<"}) : "+";
    const Term amount = op == "+" || op == "-" ? stride : literal(2);
    const Type common = wide_type();
    Term next = operation(op, common, term_of(counter), amount);
    if (wild()) next = operation("&", common, next, below(2) == 0 ? literal(15) : uniform());
    const Statement step = assign(counter, next);
    const bool rises = op == "+" || op == "*" || op == "<<";
    const std::string_view order =
        rises ? one_of({"<", "<", "<=", "!="}) : one_of({">", ">=", "!="});
    const Term test = wild() ? condition(1) : operation(order, common, term_of(counter), limit);
    const bool follows = scope_.size() > 1 && below(4) == 0;
    if (follows) indices_.push_back(term_of(scope_[scope_.size() - 2]));
    Statement inner = block(depth - 1, true);
    if (follows) {
      indices_.pop_back();
      inner = sequence(inner, uneven_step(scope_[scope_.size() - 2]));
      inner.text = "{\n" + inner.text + "}\n";
    }
    const bool tests_first = !wild();
    const std::string update = step.text.substr(0, step.text.rfind(';'));
    return sequence(
        start,
        {tests_first ? fmt::format("for (; {}; {}) {}", test.text, update, inner.text)
                     : fmt::format("do {} while (({}, {}));\n", inner.text, update, test.text),
         [=](WorkItem &item) {
           for (bool go = !tests_first || test.value(item) != 0; go; go = test.value(item) != 0) {
             if (++item.rounds > 300) {
               item.execution.cut_short = true;
               return Flow::Return;
             }
             const Flow flow = inner.run(item);
             if (flow == Flow::Return) return flow;
             if (flow == Flow::Break) break;
             step.run(item);
           }
           return Flow::Next;
         }});
  }

  Statement jump(bool in_loop) {
    const Term test = condition(1);
    const auto flow = static_cast<Flow>(in_loop ? 1 + below(3) : 3);
    constexpr const char *words[] = {"", "continue", "break", "return"};
    return {fmt::format("if ({}) {};\n", test.text, words[static_cast<int>(flow)]),
            [=](WorkItem &item) { return test.value(item) != 0 ? flow : Flow::Next; }};
  }

  Statement statement(unsigned depth, bool in_loop) {
    const unsigned kind = below(depth == 0 ? 8 : 19);
    if (kind == 0) return jump(in_loop);
    if (kind == 1 && !scope_.empty()) {
      const Variable variable = scope_[below(scope_.size())];
      const Term other = term(below(2));
      return assign(variable,
                    below(2) == 0 ? other : operation("+", wide_type(), term_of(variable), other));
    }
    if (kind < 8) return access();
    if (kind < 13) return branch(depth, in_loop);
    return kind < 18 ? loop(depth) : cases(depth, in_loop);
  }

  std::mt19937_64 random_;
  /// The percentage of choices that leave the affine, non-wrapping world.
  unsigned wildness_;
  std::vector<Variable> scope_;
  std::vector<Term> indices_;
  unsigned slots_ = 0;
  unsigned accesses_ = 0;
};

} // namespace

RandomKernel random_kernel(std::uint64_t seed) {
  const Statement body = Generator(seed).body();
  std::string parameters;
  for (unsigned i = 0; i < random_buffers; ++i) parameters += fmt::format("global int *p{}, ", i);
  parameters += "global const int *data";
  for (unsigned i = 0; i < random_scalars; ++i)
    parameters += fmt::format(", {} s{}", types[i].name, i);
  return {fmt::format("kernel void k{}({}) {{\n{}}}\n", seed, parameters, body.text),
          [body](Execution &execution, const metadata::Box &box) {
            const metadata::Index3 size = execution.grid.local;
            for (Bits y = 0; y < box.count[1] * size[1]; ++y)
              for (Bits x = 0; x < box.count[0] * size[0]; ++x) {
                WorkItem item{execution,
                              {box.first[0] + x / size[0], box.first[1] + y / size[1]},
                              {x % size[0], y % size[1]}};
                body.run(item);
              }
          }};
}

} // namespace clcl::test
