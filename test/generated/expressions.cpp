#include "expressions.hpp"

#include <algorithm>
#include <bit>

namespace clcl::test {
namespace {

/// All bits set, up to the highest of `value`.
int ones_over(int value) { return int(std::bit_ceil(unsigned(value) + 1)) - 1; }

Value spanning(std::string text, std::initializer_list<int> values) {
  return {std::move(text), std::min(values), std::max(values)};
}

} // namespace

std::string Index::around(const std::string &statement) const {
  return setup + (guard.empty() ? statement : code("if ($0) {\n$1}\n", {guard, statement}));
}

std::string Expressions::query(const char *function, int dimension) {
  if (!random_.one_in(8)) return code("get_$0($1)", {function, dimension});
  const std::string helper = draft_.fresh("ask");
  draft_.helpers += code("size_t $0(uint d) { return get_$1(d); }\n", {helper, function});
  return code("$0($1)", {helper, dimension});
}

Digit Expressions::digit(const char *id, const char *size, int dimension, int most, bool fixed) {
  return {{"(int)" + query(id, dimension), 0, most - 1},
          {random_.one_in(2) ? "(int)" + query(size, dimension) : draft_.number(most),
           fixed ? most : 1, most}};
}

Digit Expressions::coordinate(int d) {
  const Shape &shape = draft_.shape;
  Digit result = digit("global_id", "global_size", d, shape.local[d] * shape.groups[d], false);
  std::string &text = result.value.text;
  if (!shape.open && random_.one_in(5))
    text = code("(int)($0 * $1 + $2)",
                {query("group_id", d), query("local_size", d), query("local_id", d)});
  else if (shape.offset[d] != 0 || random_.one_in(8))
    text = code(random_.pick({"(int)($0 - $1)", "(int)($0 - $2ul)", "(int)((uint)$0 - $2u)",
                              "(int)(ushort)((ushort)$0 - (ushort)$1)"}),
                {query("global_id", d), query("global_offset", d), shape.offset[d]});
  return result;
}

std::vector<Digit> Expressions::local_digits() {
  std::vector<Digit> digits;
  for (int d = draft_.shape.dimensions; d-- > 0;)
    digits.push_back(digit("local_id", "local_size", d, draft_.shape.local[d], true));
  return digits;
}

std::vector<Digit> Expressions::group_digits() {
  std::vector<Digit> digits;
  for (int d = draft_.shape.dimensions; d-- > 0;)
    digits.push_back(digit("group_id", "num_groups", d, draft_.shape.groups[d], false));
  return digits;
}

std::vector<Digit> Expressions::item_digits() {
  std::vector<Digit> digits;
  if (!draft_.shape.open && random_.one_in(3)) {
    digits = group_digits();
    for (const Digit &digit : local_digits()) digits.push_back(digit);
  } else {
    for (int d = draft_.shape.dimensions; d-- > 0;) digits.push_back(coordinate(d));
  }
  return digits;
}

Digit Expressions::combine(std::vector<Digit> digits, bool dense) {
  if (random_.one_in(2)) random_.shuffle(digits);
  std::optional<Digit> all;
  for (auto [value, extent] : digits) {
    if (!dense && random_.one_in(6)) {
      const int padding = random_.between(1, 3);
      extent = {code("($0 + $1)", {extent.text, padding}), 1, extent.high + padding};
    }
    if (random_.one_in(7)) value.text = code("($0 - 1 - $1)", {extent.text, value.text});
    if (all) {
      value.text = code(random_.one_in(6) ? "mad24($0, $1, $2)" : "($0 * $1 + $2)",
                        {all->value.text, extent.text, value.text});
      extent = {code("($0 * $1)", {all->extent.text, extent.text}), 1,
                all->extent.high * extent.high};
    }
    all = {{value.text, 0, extent.high - 1}, extent};
  }
  return *all;
}

Value Expressions::scramble(const Value &key) {
  const int some = random_.between(1, key.high + 1);
  const auto apply = [&](const char *pattern, int other) {
    return code(pattern, {key.text, draft_.number(some), other});
  };
  switch (random_.below(key.high < order_length ? 22 : 18)) {
  case 0: return {apply("($0 ^ $1)", 0), 0, ones_over(key.high + 1)};
  case 1: return {apply("(($0 + $1) % $2)", key.high + 1), 0, key.high};
  case 2: return {apply("($0 - $1)", 0), -some, key.high - some};
  case 3: return {apply("(int)(ushort)($0 - $1)", 0), 0, 65535};
  case 4: return {apply("(int)((uint)$0 + 0xfffffff0u + (uint)$1)", 0), some - 16, key.high + some};
  case 5: return {code("($0 * 2 + (int)(h >> 9 & 1))", {key.text}), 0, 2 * key.high + 1};
  case 6: return {code("($0 / 2 + $0 % 2 * $1)", {key.text, key.high / 2 + 1}), 0, key.high + 1};
  case 18: return {apply("(int)(uchar)($0 * $2 + $1)", random_.pick({1, 1, 3, 255})), 0, 255};
  case 19: return {apply("((char)($0 + $1 + $2) + 128)", random_.below(128)), 0, 255};
  case 20:
  case 21: {
    const auto order = draft_.parameter("global const int *", [](Random &) { return "order"; });
    return {code("$0[$1]", {order, key.text}), 0, order_length - 1};
  }
  default: return key;
  }
}

Value Expressions::knob(int low, int high) {
  const auto draw = [=](Random &random) { return std::to_string(random.between(low, high)); };
  return {draft_.parameter("int", draw), low, high};
}

Value Expressions::leaf() {
  const int d = random_.below(draft_.shape.dimensions);
  if (!counters.empty() && random_.one_in(2)) return counters[random_.below(counters.size())];
  switch (random_.below(draft_.shape.open ? 9 : 12)) {
  case 0: return knob(-4, 20);
  case 1: return {"(int)(h >> 7 & 63)", 0, 63};
  case 2: return {"(int)(uchar)" + query("global_id", d), 0, 255};
  case 3:
    return {code("(int)($0 + get_work_dim())", {query("global_size", random_.below(3))}), 2, 300};
  case 4:
  case 5: return combine(item_digits(), false).value;
  case 9: return local_digits()[d].value;
  case 10: return group_digits()[d].value;
  case 11: return group_digits()[d].extent;
  default: return coordinate(d).value;
  }
}

Value Expressions::wrapped(const Value &a) {
  // The subtraction passes zero somewhere in the launch.
  const std::string x = code("($0 - $1)", {a.text, draft_.number(random_.between(a.low, a.high))});
  switch (random_.below(14)) {
  case 8: return {code("(int)add_sat((uchar)$0, (uchar)200)", {x}), 200, 255};
  case 9: return {code("(int)rotate((uchar)$0, (uchar)3)", {x}), 0, 255};
  case 10: return {code("(int)convert_uchar2((int2)(1, $0) * 3).y", {x}), 0, 255};
  case 11: return {code("(int)as_uchar4($0).s1", {x}), 0, 255};
  case 12: return {code("((int[]){9, 0, 40, 3})[$0 & 3]", {x}), 0, 40};
  case 0: return {"(int)(uchar)" + x, 0, 255};
  case 1: return {code("(int)(char)($0 + 128)", {x}), -128, 127};
  case 2: return {code("((ushort)$0 / 300)", {x}), 0, 218};
  case 3: return {code("(int)((uint)$0 >> 26)", {x}), 0, 63};
  case 4: return {code("(int)((uint)$0 % 61u)", {x}), 0, 60};
  case 5: return {code("(int)min((uint)$0, 90u)", {x}), 0, 90};
  case 6: return {code("(int)(((ulong)(uint)$0 + 9) >> 29)", {x}), 0, 8};
  case 7: return {code("(int)convert_uchar_sat($0)", {x}), 0, 255};
  default: return {code("(int)((ulong)$0 * 0x100000001ul)", {a.text}), a.low, a.high};
  }
}

Value Expressions::with_constant(const Value &a) {
  const int k = random_.between(1, 9), bits = 1 + k % 3;
  const auto apply = [&](const char *pattern, int constant) {
    return code(pattern, {a.text, draft_.number(constant)});
  };
  switch (random_.below(10)) {
  case 0: return {apply("($0 / $1)", k), a.low / k, a.high / k};
  case 1: return {apply("($0 % $1)", k), a.low < 0 ? 1 - k : 0, k - 1};
  case 2: return {apply("($0 & $1)", 7 * k), 0, 7 * k};
  // A shift counts modulo the width.
  case 3: return {apply("($0 >> $1)", bits + random_.pick({0, 32})), a.low >> bits, a.high >> bits};
  case 4: return {apply("(int)((uint)$0 << $1)", bits), a.low * (1 << bits), a.high * (1 << bits)};
  case 5: return {apply("(int)abs($0 - $1)", k), 0, std::max(k - a.low, a.high - k)};
  case 6: return {apply("clamp($0, $1, 40)", k), k, 40};
  case 7: return {apply("($0 * $1)", -k), a.high * -k, a.low * -k};
  default: return {apply("($0 * $1)", k), a.low * k, a.high * k};
  }
}

Value Expressions::binary(const Value &a, const Value &b) {
  const auto apply = [&](const char *pattern) { return code(pattern, {a.text, b.text}); };
  const auto either = {a.low, a.high, b.low, b.high};
  switch (random_.below(10)) {
  case 0: return {apply("($0 - $1)"), a.low - b.high, a.high - b.low};
  case 1:
    return spanning(apply(random_.pick({"($0 * $1)", "mul24($0, $1)"})),
                    {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  case 2: return spanning(apply(random_.pick({"min($0, $1)", "max($0, $1)"})), either);
  case 3:
    return spanning(code(random_.pick({"($2 ? $0 : $1)", "select($0, $1, (int)$2)"}),
                         {a.text, b.text, condition(0)}),
                    either);
  case 4:
    if (a.low >= 0 && b.low >= 0)
      return {apply(random_.pick({"($0 | $1)", "($0 ^ $1)"})), 0, ones_over(a.high | b.high)};
    [[fallthrough]];
  default: return {apply("($0 + $1)"), a.low + b.low, a.high + b.high};
  }
}

Value Expressions::any(int depth) {
  if (depth == 0 || random_.one_in(5)) return leaf();
  Value value = any(depth - 1);
  switch (random_.below(5)) {
  case 0: value = wrapped(value); break;
  case 1:
  case 2: value = with_constant(value); break;
  default: value = binary(value, any(depth - 1));
  }
  // A product of two such values fits an `int`.
  if (value.low < -32768 || value.high > 32767) return {"(int)(short)" + value.text, -32768, 32767};
  return value;
}

std::string Expressions::condition(int depth) {
  if (depth > 0 && random_.one_in(3))
    return code(random_.pick({"($0 && $1)", "($0 || $1)", "(!$0 | $1)", "($0 != $1)"}),
                {condition(depth - 1), condition(depth - 1)});
  const Value a = depth > 0 ? any(1) : leaf();
  const std::string b = random_.one_in(4) ? leaf().text : knob(a.low, a.high).text;
  return code(random_.one_in(5) ? "((uint)($0 - 3) $1 (uint)$2)" : "($0 $1 $2)",
              {a.text, random_.pick({"<", "<", "<=", ">", ">=", "!=", "!=", "=="}), b});
}

Index Expressions::index(Value value, int most, bool injective) {
  if (!injective && value.low < 0 && value.high - value.low < most && !random_.one_in(3))
    value = {code("($0 + $1)", {value.text, -value.low}), 0, value.high - value.low};
  int count = std::clamp(value.high + 1, 1, most);
  if (random_.one_in(5)) count = random_.between((count + 1) / 2, count);
  const auto fits = [&] { return value.low >= 0 && value.high < count; };
  if (!fits() && !injective && random_.one_in(2))
    value = {code(random_.pick({"(int)((uint)$0 % (uint)$1)", "clamp($0, 0, $1 - 1)",
                                "(int)min((uint)$0, (uint)$1 - 1)", "($0 & ($1 - 1))"}),
                  {value.text, draft_.number(count)}),
             0, count - 1};

  Index result{.name = draft_.fresh("i"), .count = count};
  const std::string type = random_.pick({"int", "int", "uint", "size_t", "long"});
  result.setup = code("$0 $1 = $2;\n", {type, result.name, value.text});
  if (fits()) return result;
  const char *guard = random_.pick({"$0 < $1", "$0 <= $1 - 1", "!($0 >= $1)"});
  if (value.low < 0 && (type == "int" || type == "long"))
    guard = random_.pick({"$0 >= 0 && $0 < $1", "(uint)$0 < (uint)$1"});
  result.guard = code(guard, {result.name, draft_.number(count)});
  return result;
}

} // namespace clcl::test
