// Each statement has a zone to itself, and uses it in one of the ways that need no order among
// work-items: it only reads, each work-item or group has cells of its own, all stores to a byte
// carry one value, or all accesses are atomics that commute.
#include "kernel.hpp"

#include "expressions.hpp"

#include <algorithm>

namespace clcl::test {
namespace {

/// One to eight scalars in a row.
struct Field {
  Scalar scalar;
  int lanes = 1;
  int offset = 0; ///< In its cell, in bytes.

  int size() const { return scalar.width * lanes; }
  std::string type() const { return code(lanes == 1 ? "$0" : "$0$1", {scalar.name, lanes}); }
};

/// A field of the cell `index`, in a zone that consists of cells.
struct Place {
  Field field;
  int cell = 0;
  std::string index;
};

std::string absorb(const std::string &value) { return code("h = h * 31 + (uint)$0;\n", {value}); }

class KernelWriter {
public:
  explicit KernelWriter(Draft &draft) : draft_(draft), random_(draft.random), make_(draft) {}

  std::string write() {
    salt_ = make_.knob(0, 1 << 20).text;
    std::string body = code("uint h = ((uint)$0 + $1) * 2654435761u;\n",
                            {make_.combine(make_.item_digits(), true).value.text, salt_});
    body += draft_.opening;
    const int image = draft_.extras.images ? random_.below(image_count) : 0;
    if (draft_.extras.images && !random_.one_in(4))
      body += controlled([&] { return sample(image); });
    for (int i = random_.between(0, 2); i > 0; i--) body += controlled([&] { return gather(); });
    const bool cooperates = !draft_.shape.open && random_.one_in(4);
    if (cooperates) body += cooperate();
    for (int i = random_.pick({1, 1, 2}); i > 0; i--) {
      if (!cooperates && random_.one_in(8)) body += code("if $0 return;\n", {make_.condition(1)});
      body += controlled([&] { return output(); });
    }
    if (draft_.extras.images && random_.one_in(3))
      body += controlled([&] { return paint((image + 1) % image_count); });
    return define(body);
  }

private:
  std::string define(std::string body) {
    if (random_.one_in(10)) {
      const auto absent = draft_.parameter("global uint *", [](Random &) { return "null"; });
      body += code("if ($0) $0[h] = 1;\n", {absent});
    }
    std::string declarations, names;
    for (const Parameter &parameter : draft_.parameters) {
      const char *comma = names.empty() ? "" : ", ";
      declarations += code("$0$1 $2", {comma, parameter.type, parameter.name});
      names += comma + parameter.name;
    }
    std::string text = draft_.helpers;
    if (draft_.locals.empty() && random_.one_in(5)) {
      const std::string inner = draft_.fresh("inner");
      text += code("$0void $1($2) {\n$3}\n",
                   {random_.pick({"", "kernel "}), inner, declarations, body});
      body = code("$0($1);\n", {inner, names});
    }
    if (const auto &size = draft_.shape.local; !draft_.shape.open && random_.one_in(8))
      text +=
          code("__attribute__((reqd_work_group_size($0, $1, $2)))\n", {size[0], size[1], size[2]});
    return text +
           code("kernel void $0($1) {\n$2$3}\n", {draft_.name, declarations, draft_.locals, body});
  }

  /// Puts a statement under random branches and loops.
  std::string controlled(const std::function<std::string()> &statement) {
    const auto inner = [&] { return controlled(statement); };
    switch (random_.below(make_.counters.size() < 2 ? 14 : 11)) {
    case 0:
    case 1: return code("if $0 {\n$1}\n", {make_.condition(1), inner()});
    case 2: return code("if $0 h ^= 85;\nelse {\n$1}\n", {make_.condition(1), inner()});
    case 3:
      return code("switch ($0 % 4) {\ncase 1: h += 3;\ncase 0: case -1: case 3: {\n$1} break;\n"
                  "default: h = ~h;\n}\n",
                  {make_.any(1).text, inner()});
    case 11:
    case 12:
    case 13: return loop(inner);
    default: return statement();
    }
  }

  std::string loop(const std::function<std::string()> &statement) {
    struct Form {
      const char *pattern; ///< Of the counter, a number from 0 to 3, and the body.
      int low, high;
    };
    Form form = random_.pick<Form>({
        {"for (int $0 = 0; $0 < $1; $0++) {\n$2}\n", 0, 2},
        {"for (int $0 = -1; $0 <= $1; $0 += 2) {\n$2}\n", -1, 3},
        {"for (int $0 = $1; $0 > 0; $0--) {\n$2}\n", 1, 3},
        {"for (uint $0 = $1; $0-- > 0;) {\n$2}\n", 0, 2},
        {"for (uint $0 = $1; $0 < 9; $0 -= 2) {\n$2}\n", 0, 3},
        {"for (uchar $0 = 254; $0 != $1 / 2; $0++) {\n$2}\n", 0, 255},
        {"for (char $0 = 120 + $1; $0 > 0; $0 += 3) {\n$2}\n", 120, 127},
        {"for (int $0 = 1; $0 < 2 * $1; $0 *= 2) {\n$2}\n", 1, 4},
        {"for (int $0 = 2 * $1; $0 != 0; $0 >>= 1) {\n$2}\n", 1, 6},
        {"for (int $0 = 0; $0 < 2 + $1; $0 += h & 8 ? 2 : 3) {\n$2}\n", 0, 4},
        {"int $0 = 1;\nfor (int r = 0; r < $1; r++, $0 += r) {\n$2}\n", 1, 4},
        {"int $0 = 0;\nfor (int r = 0; r < $1; r++) {\nif (h & 16) $0 += 5;\n$2}\n", 0, 15},
        {"int $0 = 0;\nwhile ($0 < $1) $0 += 2;\ndo {\n$2} while (0);\n", 0, 4},
        {"int $0 = $1;\nagain_$0:\ndo {\n$2} while (0);\nif (--$0 > 0) goto again_$0;\n", 0, 3},
        {"int $0 = 0;\ndo {\n$2} while (++$0 < $1);\n", 0, 2},
    });
    std::string table;
    if (draft_.extras.hazards && random_.one_in(2)) {
      table = draft_.parameter("global const int *", [](Random &) { return "order"; });
      form = random_.pick<Form>({
          {"for (int $0 = 0; $0 < ($3[$1] & 3); $0++) {\n$2}\n", 0, 2},
          {"for (int $0 = $3[$1] / 64; $0 < 4; $0 += 1 + $3[7] % 2) {\n$2}\n", 0, 3},
          {"for (int $0 = 6; $0 != $1; $0 = ($0 + 1) & 7) {\n$2}\n", 0, 7},
          {"int $0 = 0;\nfor (int r = 0; r < $1; r++, $0 += h & 3) {\n$2}\n", 0, 6},
          {"for (int $0 = 0; $0 < 5; $0 = mad24($1 + 1, 2, $0)) {\n$2}\n", 0, 4},
      });
    }
    const std::string counter = draft_.fresh("j");
    const std::string bound =
        random_.one_in(3) ? code("($0 & 3)", {make_.any(1).text}) : make_.knob(1, 3).text;
    // A bound that depends on `h` would change as the loop runs.
    const std::string limit = draft_.fresh("n");
    make_.counters.push_back({"(int)" + counter, form.low, form.high});
    const auto jump = [&] {
      if (!random_.one_in(6)) return std::string();
      return code("if $0 $1;\n", {make_.condition(0), random_.pick({"break", "continue"})});
    };
    const std::string body = code("$0$1$2", {jump(), statement(), jump()});
    make_.counters.pop_back();
    return code("const int $0 = $1;\n", {limit, bound}) +
           code(form.pattern, {counter, limit, body, table});
  }

  Field any_field() {
    return {scalars[random_.pick({0, 1, 2, 2, 3})], random_.pick({1, 1, 1, 1, 2, 3, 4})};
  }

  /// The address of a place, as a pointer to its scalars.
  std::string address(Zone &zone, const Place &place) {
    const Scalar &scalar = place.field.scalar;
    std::string text = code("$0 + $1", {draft_.either_pointer(zone, scalar.name), place.index});
    if (place.cell != scalar.width) text += " * " + draft_.number(place.cell / scalar.width);
    if (place.field.offset != 0) text += code(" + $0", {place.field.offset / scalar.width});
    return "(" + text + ")";
  }

  /// The place as an lvalue, if its alignment allows one.
  std::optional<std::string> lvalue(Zone &zone, const Place &place) {
    const Field &field = place.field;
    if (field.lanes == 3 || (zone.span.begin | place.cell | field.offset) % field.size() != 0 ||
        (field.lanes > 1 && random_.one_in(3)))
      return {};
    if (place.cell == field.size())
      return code("$0[$1]", {draft_.either_pointer(zone, field.type()), place.index});
    return code("(*($0 $1 *)$2)", {zone.space, field.type(), address(zone, place)});
  }

  /// The last two arguments of `vloadN` or `vstoreN`.
  std::string vector_position(Zone &zone, const Place &place) {
    if (place.cell != place.field.size()) return "0, " + address(zone, place);
    return code("$0, $1", {place.index, draft_.either_pointer(zone, place.field.scalar.name)});
  }

  std::string load(Zone &zone, const Place &place) {
    const Field &field = place.field;
    const auto direct = lvalue(zone, place);
    const std::string name = draft_.fresh("v");
    std::string text =
        code("$0 $1 = $2;\n",
             {field.type(), name,
              direct ? *direct : code("vload$0($1)", {field.lanes, vector_position(zone, place)})});
    for (int lane = 0; lane < field.lanes; lane++)
      text += absorb(code(field.scalar.width == 8 ? "($0 ^ $0 >> 32)" : "$0",
                          {field.lanes == 1 ? name : code("$0.s$1", {name, lane})}));
    return text;
  }

  /// `lane_value` has `$0` for the lane's offset in bytes.
  std::string store(Zone &zone, const Place &place, const std::string &lane_value) {
    const Field &field = place.field;
    std::string value;
    for (int lane = 0; lane < field.lanes; lane++)
      value += code("$0($1)($2)", {lane == 0 ? "" : ", ", field.scalar.name,
                                   code(lane_value, {lane * field.scalar.width})});
    if (field.lanes > 1) value = code("($0)($1)", {field.type(), value});
    const auto direct = lvalue(zone, place);
    if (!direct)
      return code("vstore$0($1, $2);\n", {field.lanes, value, vector_position(zone, place)});
    if (!random_.one_in(6)) return code("$0 = $1;\n", {*direct, value});
    const std::string put = draft_.fresh("put");
    draft_.helpers += code("void $0(global $1 *p, $1 v) { *p = v; }\n", {put, field.type()});
    return code("$0(&$1, $2);\n", {put, *direct, value});
  }

  /// One or two accesses at arbitrary indices of one zone.
  std::string anywhere(bool written, const std::function<Field()> &draw_field,
                       const std::function<std::string(Zone &, const Place &)> &access) {
    std::vector<std::pair<Index, Place>> accesses;
    int size = 0, alignment = 1;
    for (int i = random_.between(1, 2); i > 0; i--) {
      const Field field = draw_field();
      const int cell = random_.one_in(4) ? field.scalar.width : field.size();
      const Index index = make_.index(make_.any(2), (largest_zone - field.size()) / cell, false);
      accesses.push_back({index, {field, cell, index.name}});
      size = std::max(size, (index.count - 1) * cell + field.size());
      alignment = std::max(alignment, field.scalar.width);
    }
    Zone zone = draft_.reserve(size, random_.pick({alignment, 32}), written);
    std::string text;
    for (const auto &[index, place] : accesses) text += index.around(access(zone, place));
    return text;
  }

  std::string gather() {
    return anywhere(
        false, [&] { return any_field(); },
        [&](Zone &zone, const Place &place) { return load(zone, place); });
  }

  std::string image_parameter(const char *access, int image) {
    return draft_.parameter(code("$0 image2d_t", {access}),
                            [=](Random &) { return code("m$0", {image}); });
  }

  /// Reads a pixel, which a sampler may have to bring inside the image.
  std::string sample(int image) {
    const std::string from = image_parameter("read_only", image), pixel = draft_.fresh("v");
    std::string place = code("(int2)($0, $1)", {make_.any(2).text, make_.any(1).text});
    if (random_.one_in(3)) {
      place = code("clamp($0, (int2)0, get_image_dim($1) - 1)", {place, from});
    } else {
      const std::string sampler = draft_.fresh("edge");
      draft_.helpers +=
          code("constant sampler_t $0 = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST | $1;\n",
               {sampler, random_.pick({"CLK_ADDRESS_CLAMP", "CLK_ADDRESS_CLAMP_TO_EDGE"})});
      place = code("$0, $1 % 64", {sampler, place});
    }
    return code("uint4 $0 = read_imageui($1, $2);\n", {pixel, from, place}) +
           absorb(code("($0.x + 3 * $0.y + 5 * $0.z + 7 * $0.w)", {pixel}));
  }

  /// Writes a pixel that belongs to the work-item, with values that fit every type of channel.
  std::string paint(int image) {
    const Value key = make_.scramble(make_.combine(make_.item_digits(), false).value);
    const Index index = make_.index(key, image_width * image_height, true);
    return index.around(code("write_imageui($0, (int2)($1 % $2, $1 / $2), "
                             "(uint4)(h, h >> 8, h >> 16, h >> 24) & 255);\n",
                             {image_parameter("write_only", image), index.name, image_width}));
  }

  /// Stores whose bytes depend only on where they land, whatever their width.
  std::string stamp(Zone &zone, const Place &place) {
    return store(
        zone, place,
        code("(((uint)$0 * $1 + $2 ^ $3) & 255) * 0x0101010101010101ul ^ 0x0706050403020100ul",
             {place.index, place.cell, "$0", salt_}));
  }

  std::string scatter() {
    const Scalar usual = any_field().scalar;
    const auto draw_field = [&] {
      Field field = any_field();
      if (!random_.one_in(5)) field.scalar = usual;
      return field;
    };
    return anywhere(true, draw_field,
                    [&](Zone &zone, const Place &place) { return stamp(zone, place); });
  }

  std::string atomic(const std::string &operation, const Scalar &scalar, bool is_signed,
                     const std::string &address) {
    const char *operands = operation == "inc" || operation == "dec" ? ""
                           : operation == "cmpxchg"                 ? ", ($0)(h & 1), ($0)h"
                           : operation == "and" ? ", ($0)~(1ul << (h >> 9 & 63))"
                           : operation == "or"  ? ", ($0)(1ul << (h >> 9 & 63))"
                                                : ", ($0)(h * 0x9e3779b97f4a7c15ul)";
    const char *type = scalar.name + (is_signed ? 1 : 0);
    return code("$0_$1((global $2 *)$3$4)", {scalar.width == 8 ? "atom" : "atomic", operation, type,
                                             address, code(operands, {type})});
  }

  std::string accumulate() {
    const Scalar scalar = scalars[random_.pick({2, 2, 2, 3})];
    const bool is_signed = random_.one_in(2);
    const std::string kind = random_.pick({"add", "add", "min", "max", "and", "or", "xor"});
    return anywhere(
        true, [&] { return Field{scalar}; },
        [&](Zone &zone, const Place &place) {
          const std::string operation =
              kind == "add" ? random_.pick({"add", "sub", "inc", "dec"}) : kind;
          return atomic(operation, scalar, is_signed, address(zone, place)) + ";\n";
        });
  }

  /// Who gets which ticket is left to chance, but not which tickets are drawn.
  std::string draw_tickets() {
    Zone counter = draft_.reserve(4, 4, true);
    const Field field = any_field();
    const int count = largest_zone / field.size();
    Zone zone = draft_.reserve(count * field.size(), 8, true);
    // Or else a ticket's holder would decide where it lands.
    zone.twin.clear();
    const std::string ticket = draft_.fresh("t");
    return code("uint $0 = atomic_inc($1) % $2u;\n$3",
                {ticket, draft_.pointer(counter, "uint"), count,
                 stamp(zone, {field, field.size(), ticket})});
  }

  /// Anything that a work-item may do to a field that is its own.
  std::string use_own(Zone &zone, const Place &place) {
    const Field &field = place.field;
    const auto overwrite = [&] {
      return store(zone, place, "(h + $0) * 0x9e3779b97f4a7c15ul >> 5");
    };
    switch (random_.below(10)) {
    case 0:
    case 1: return code("$0$1", {load(zone, place), overwrite()});
    case 2: return code("$0$1", {overwrite(), load(zone, place)});
    case 3:
      return code("if $0 {\n$1} else {\n$2}\n",
                  {make_.condition(0), overwrite(), load(zone, place)});
    case 4:
      if (const auto direct = lvalue(zone, place))
        return code("$0$1 += ($2)h;\n", {*direct, field.lanes > 1 ? ".s1" : "", field.scalar.name});
      break;
    case 5:
      if (field.scalar.width >= 4)
        return code(random_.pick({"$0;\n", "$0;\n", "h += (uint)$0;\n"}),
                    {atomic(random_.pick({"xchg", "cmpxchg", "add", "max"}), field.scalar, false,
                            address(zone, place))});
      break;
    case 6:
      return code("for (global $0 *$1 = $2, *end = $1 + $3; $1 != end; $1++) *$1 = h++;\n",
                  {field.scalar.name, draft_.fresh("q"), address(zone, place), field.lanes});
    case 7: {
      const std::string record = draft_.fresh("Record");
      draft_.helpers +=
          code("typedef struct { $0 at[$1]; } $2;\n", {field.scalar.name, field.lanes, record});
      return code("*(global $0 *)$1 = ($0){{($2)h}};\n",
                  {record, address(zone, place), field.scalar.name});
    }
    case 8:
      if (!draft_.extras.hazards) break;
      return code("*(volatile global $0 *)$1 += h;\n", {field.scalar.name, address(zone, place)});
    default: break;
    }
    return overwrite();
  }

  /// Cells that each belong to one work-item. A field keeps its type, for the sake of strict
  /// aliasing.
  std::string own_cells() {
    std::vector<Field> fields;
    int cell = 0, alignment = 1;
    for (int i = random_.pick({1, 1, 1, 2, 3}); i > 0; i--) {
      Field field = any_field();
      const int width = field.scalar.width;
      field.offset = (cell + width - 1) / width * width + (random_.one_in(8) ? width : 0);
      cell = field.offset + field.size();
      alignment = std::max(alignment, width);
      fields.push_back(field);
    }
    cell = (cell + alignment - 1) / alignment * alignment;

    std::vector<Digit> digits = make_.item_digits();
    const std::string counter = draft_.fresh("j");
    const int form = random_.below(5);
    std::string head;
    if (form == 0) {
      const Value rounds = make_.knob(1, 3);
      digits.push_back({{counter, 0, 2}, rounds});
      head = code("for (int $0 = 0; $0 < $1; $0++) ", {counter, rounds.text});
    }
    auto [key, span] = make_.combine(digits, false);
    if (form == 1) {
      const Value end = make_.knob(span.high / 2 + 1, 3 * span.high);
      head =
          code("for (int $0 = $1; $0 < $2; $0 += $3) ", {counter, key.text, end.text, span.text});
      key = {counter, 0, end.high - 1};
    }
    const Index index = make_.index(make_.scramble(key), largest_zone / cell, true);
    Zone zone = draft_.reserve(index.count * cell, random_.pick({alignment, 32}), true);
    std::string body;
    for (const Field &field : fields) body += use_own(zone, {field, cell, index.name});
    return code("$0{\n$1}\n", {head, index.around(body)});
  }

  std::string append() {
    const std::string list = draft_.parameter(
        random_.pick({"global uint *", "volatile global uint *"}), [](Random &) { return "list"; });
    draft_.list_limit = random_.pick({20, list_length, list_length});
    return code("const $0 $1 = $2;\nif ($1 < $3) $4[1 + $1] = h | 1;\n",
                {random_.pick({"int", "uint", "ulong"}), draft_.fresh("s"),
                 code(random_.pick({"atomic_inc($0)", "atomic_add($0, 1)"}), {list}),
                 draft_.number(draft_.list_limit), list});
  }

  /// Small whole numbers add up to the same in any order.
  std::string add_float() {
    const std::string sums = draft_.parameter("global uint *", [](Random &) { return "sums"; });
    return code("global uint *$0 = $1 + (uint)$2 % $3;\nuint $4;\ndo $4 = atomic_or($0, 0);\n"
                "while (atomic_cmpxchg($0, $4, as_uint(as_float($4) + (h & 3))) != $4);\n",
                {draft_.fresh("sum"), sums, make_.any(1).text, sum_count, draft_.fresh("old")});
  }

  std::string output() {
    if (draft_.extras.hazards) {
      const int hazard = random_.below(8);
      if (hazard < 2 && draft_.list_limit == 0) return append();
      if (hazard == 2) return add_float();
      if (hazard == 3) return "if (h % 1024 == 0) printf(\"\");\n" + own_cells();
    }
    const int kind = random_.below(20);
    if (kind == 0 && !std::exchange(has_tickets_, true)) return draw_tickets();
    return kind < 5 ? scatter() : kind < 9 ? accumulate() : own_cells();
  }

  /// The work-items of a group exchange their hashes, through local or global memory.
  std::string cooperate() {
    const int size = draft_.shape.group_size(), form = random_.below(5);
    const auto [group, groups] = make_.combine(make_.group_digits(), true);
    std::string text = code("const int me = $0, group = $1;\n",
                            {make_.combine(make_.local_digits(), true).value.text, group.text});
    std::string tile = "tile";
    if (form == 0) {
      Zone zone = draft_.reserve(4 * size * groups.high, 4, true);
      text += code("global uint *tile = $0 + group * $1;\n", {draft_.pointer(zone, "uint"), size});
    } else if (random_.one_in(2)) {
      tile =
          draft_.parameter("local uint *", [=](Random &) { return code("local:$0", {4 * size}); });
    } else {
      draft_.locals += code("local uint tile[$0];\n", {size});
    }
    const char *barrier =
        form == 0 ? "barrier(CLK_GLOBAL_MEM_FENCE);\n" : "barrier(CLK_LOCAL_MEM_FENCE);\n";
    text += code("$0[me] = h;\n$1", {tile, barrier});
    if (form == 1) text += code("atomic_add($0 + me / 2, h);\n$1", {tile, barrier});
    if (form == 2 || form == 3) {
      Zone zone = draft_.reserve(4 * size * groups.high, 4, form == 2);
      zone.space = "global";
      const bool strided = random_.one_in(2);
      const std::string far =
          code("$0 + group * $1", {draft_.pointer(zone, "uint"), strided ? 1 : size});
      text += code(strided ? "event_t copy = async_work_group_strided_copy($0, $1, $2, $3, 0);\n"
                           : "event_t copy = async_work_group_copy($0, $1, $2, 0);\n",
                   {form == 2 ? far : tile, form == 2 ? tile : far, size, groups.text});
      text += code("wait_group_events(1, &copy);\n$0", {barrier});
    }
    return text + absorb(code("$0[(me + 1) % $1]", {tile, size}));
  }

  Draft &draft_;
  Random &random_;
  Expressions make_;
  std::string salt_;
  bool has_tickets_ = false; ///< They take two zones, and there are only so many buffers.
};

} // namespace

std::string write_kernel(Draft &draft) { return KernelWriter(draft).write(); }

} // namespace clcl::test
