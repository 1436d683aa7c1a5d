#include "draft.hpp"

#include <algorithm>
#include <numeric>

namespace clcl::test {
namespace {

/// What PoCL and Oclgrind ask of a sub-buffer's origin.
constexpr int view_alignment = 128;

Shape random_shape(Random &random) {
  Shape shape{.dimensions = random.pick({1, 1, 1, 2, 2, 3}), .open = random.one_in(16)};
  const bool shifted = random.one_in(3);
  for (int d = 0; d < shape.dimensions; d++) {
    if (shape.dimensions == 1) {
      shape.local[d] = random.pick({1, 2, 3, 4, 8, 16});
      shape.groups[d] = random.between(3, 11);
    } else {
      shape.local[d] = random.between(1, shape.dimensions == 2 ? 4 : 2);
      shape.groups[d] = random.between(d == 0 ? 2 : 1, shape.dimensions == 2 ? 4 : 3);
    }
    // Just short of where each type wraps.
    if (shifted)
      shape.offset[d] =
          random.pick<std::uint64_t>({1, 7, 120, 250, 32760, 65530, 0x7ffffffa, 0xfffffffa});
  }
  // An open size is as large as possible, and a prime factor above 16 leaves several groups.
  if (shape.open) shape.groups[0] = 17;
  return shape;
}

} // namespace

Draft::Draft(Random &random, std::string name, int buffer_size, Extras extras)
    : random(random), name(std::move(name)), extras(extras), shape(random_shape(random)),
      buffer_size_(buffer_size) {}

std::string Draft::fresh(std::string_view stem) {
  return code("$0$1_$2", {std::string(stem), names_++, name});
}

std::string Draft::parameter(std::string type, std::function<std::string(Random &)> draw) {
  parameters.push_back({std::move(type), code("a$0", {parameters.size()}), {}, std::move(draw)});
  return parameters.back().name;
}

std::string Draft::number(int value) {
  const auto pass = [&](const char *type, const char *as, std::int64_t bits) {
    return parameter(type, [=](Random &) { return code("$0:$1", {as, bits}); });
  };
  switch (random.below(parameters.size() < 16 ? 16 : 1)) {
  case 1:
  case 2: return pass("int", "int", value);
  case 3: return "(int)" + pass("ulong", "long", value + (std::int64_t(5) << 32));
  case 4: return pass("int2", "long", value * (std::int64_t(1) << 32) + 77) + ".y";
  case 5:
    if (value >= 0 && value < 256) return "(int)" + pass("uchar", "char", value);
    if (std::abs(value) < 32768) return "(int)" + pass("short", "short", value);
    break;
  case 6: {
    std::string macro = fresh("N");
    helpers += code("#define $0 ($1)\n", {macro, value});
    return macro;
  }
  default: break;
  }
  return code(value < 0 ? "($0)" : "$0", {value});
}

std::optional<Span> Draft::beside_another(int size, int alignment, bool written) {
  if (zones_.empty()) return {};
  const Zone &other = zones_[random.below(zones_.size())];
  int begin = random.one_in(2) ? other.span.end + alignment - 1 : other.span.begin - size;
  if (!written && !other.written) begin = other.span.begin;
  if (begin < 0 || other.space != "global") return {};
  begin -= begin % alignment;
  const Span span{other.span.buffer, begin, begin + size};
  const bool clashes = std::ranges::any_of(zones_, [&](const Zone &zone) {
    return (written || zone.written) && zone.span.buffer == span.buffer &&
           zone.span.begin < span.end && span.begin < zone.span.end;
  });
  return clashes || span.end > buffer_size_ ? std::nullopt : std::optional(span);
}

Zone Draft::place(int size, int alignment, bool written) {
  if (random.one_in(3))
    if (const auto span = beside_another(size, alignment, written))
      return zones_.emplace_back(Zone{*span, written});
  int begin = random.pick({0, 0, buffer_size_ - size, random.between(0, buffer_size_ - size)});
  begin -= begin % alignment;
  return zones_.emplace_back(Zone{{buffers_used_++, begin, begin + size},
                                  written,
                                  !written && random.one_in(8) ? "constant" : "global"});
}

Zone Draft::reserve(int size, int alignment, bool written) {
  Zone zone = place(size, alignment, written);
  if (!random.one_in(6) || std::exchange(has_twins_, true)) return zone;
  // Vectors are used wherever the first zone's start allows them.
  const int stricter = std::gcd(zone.span.begin, 32);
  if (Zone twin = place(size, stricter, written); twin.space == zone.space) zone.twin = {twin};
  return zone;
}

void Draft::pass_through_table() {
  Parameter &table = parameters.back();
  auto &[type, text] = starts_.at(parameters.size() - 1);
  if (random.one_in(2)) {
    table.noted_by = "note_number";
    table.type = "global const ulong *";
    text = code("(($0)$1[1])", {type, table.name});
    return;
  }
  const std::string note = fresh("Note");
  helpers += code("typedef struct { long tag; global void *at; } $0;\n", {note});
  table.noted_by = "note_pointer";
  table.type = code("global $0 *", {note});
  text = code("(($0)$1->at)", {type, table.name});
}

std::string Draft::start_of(Zone &zone, const std::string &type) {
  const std::string wanted = code("$0 $1 *", {zone.space, type});
  if (!zone.parameter || random.one_in(3)) {
    Span view{zone.span.buffer, 0, buffer_size_};
    if (random.one_in(3)) {
      const int last = zone.span.begin / view_alignment;
      view.begin = view_alignment * random.pick({last, random.between(0, last)});
      view.end = random.pick({zone.span.end, random.between(zone.span.end, buffer_size_)});
    }
    const char *other = random.pick({"char", "short", "int", "long", "int4"});
    zone.parameter = parameters.size();
    parameters.push_back({random.one_in(3) ? code("$0 $1 *", {zone.space, other}) : wanted,
                          code("p$0", {parameters.size()}), view});
    starts_[*zone.parameter] = {parameters.back().type, parameters.back().name};
    if (extras.addresses && zone.space == "global" && random.one_in(6)) pass_through_table();
  }
  const auto &[from_type, from] = starts_.at(*zone.parameter);
  const int distance = zone.span.begin - parameters[*zone.parameter].view->begin;
  if (distance == 0) return from_type == wanted ? from : code("(($0)$1)", {wanted, from});
  for (const Scalar &scalar : scalars)
    if (distance % scalar.width == 0 && from_type == code("$0 $1 *", {zone.space, scalar.name}))
      return code("(($0)($1 + $2))", {wanted, from, number(distance / scalar.width)});
  return code("(($0)(($1 char *)$2 + $3))", {wanted, zone.space, from, number(distance)});
}

std::string Draft::pointer(Zone &zone, const std::string &type) {
  std::string start = start_of(zone, type);
  switch (random.below(14)) {
  case 0: return code("(h & 4 ? $0 : $1)", {start, start_of(zone, type)});
  case 1: {
    const std::string function = fresh("back");
    helpers += code("$0 $1 *$2($0 $1 *p, int n) { return p - n; }\n", {zone.space, type, function});
    return code("$0($1 + 1, 1)", {function, start});
  }
  case 2: {
    const std::string holder = fresh("Holder");
    helpers += code("typedef struct { int n; $0 $1 *p; } $2;\n", {zone.space, type, holder});
    return code("(($0){1, $1}).p", {holder, start});
  }
  case 3:
    if (!random.one_in(4)) return start;
    return code("(($0 $1 *)((size_t)$2 + (h & 0)))", {zone.space, type, start});
  default: return start;
  }
}

std::string Draft::either_pointer(Zone &zone, const std::string &type) {
  if (zone.twin.empty()) return pointer(zone, type);
  return code(random.pick({"(h & 2 ? $0 : $1)", "(get_global_id(0) % 8 < 3 ? $0 : $1)",
                           "(($2 $3 *[]){$0, $1})[h >> 5 & 1]"}),
              {pointer(zone, type), pointer(zone.twin[0], type), zone.space, type});
}

} // namespace clcl::test
