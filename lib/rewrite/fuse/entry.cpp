#include "rewrite/fuse/entry.hpp"

#include "metadata/fusion.hpp"
#include "rewrite/work_items.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace clcl::rewrite {
namespace {

struct LogicalVersion {
  std::string_view name;
  bool takes_dimension;
  std::string_view type;
  /// Of the item `i`, in dimension `d`. `{0}` is the prefix.
  std::string_view value;
};

/// Sizes above dimension 2 get the device's own answer, whatever that is.
constexpr std::array<LogicalVersion, 11> logical_versions{{
    {"get_work_dim", false, "uint", "i->size.w"},
    {"get_local_id", true, "size_t", "{0}at(i->id, d)"},
    {"get_group_id", true, "size_t", "{0}at(i->group, d)"},
    {"get_global_offset", true, "size_t", "{0}offset_at(i, d)"},
    {"get_global_id", true, "size_t",
     "{0}at(i->group, d) * {0}at(i->size, d) + {0}at(i->id, d) + {0}offset_at(i, d)"},
    {"get_local_size", true, "size_t", "d < 3 ? {0}at(i->size, d) : get_local_size(d)"},
    {"get_enqueued_local_size", true, "size_t", "d < 3 ? {0}at(i->size, d) : get_local_size(d)"},
    {"get_num_groups", true, "size_t", "d < 3 ? {0}at(i->groups, d) : get_num_groups(d)"},
    {"get_global_size", true, "size_t",
     "d < 3 ? {0}at(i->groups, d) * {0}at(i->size, d) : get_global_size(d)"},
    {"get_local_linear_id", false, "size_t",
     "(i->id.z * i->size.y + i->id.y) * i->size.x + i->id.x"},
    {"get_global_linear_id", false, "size_t",
     "((((size_t)i->group.z * i->size.z + i->id.z) * i->groups.y + i->group.y) * i->size.y +\n"
     "          i->id.y) * i->groups.x * i->size.x + (size_t)i->group.x * i->size.x + i->id.x"},
}};

constexpr std::string_view item_type = R"(typedef struct {{
  uint4 groups, size, group, id;
  ulong4 offset;
{1}}} {0}Item;
)";

/// One dimension, which is the commonest, needs no division. Past the box, z is too large.
constexpr std::string_view unflatten_body =
    "  if (n < box.x) return (uint4)(n, 0, 0, 0);\n"
    "  const uint row = n / box.x;\n"
    "  return (uint4)(n - row * box.x, row % box.y, row / box.y, 0);\n";

/// Which of a kernel's physical groups this is, and how many it has.
constexpr std::string_view dealing = R"(  const uint {0}all = (uint)get_num_groups(0);
  const uint {0}round = (uint)get_group_id(0) / {0}period;
  const uint {0}turn = (uint)get_group_id(0) % {0}period;
  const uint {0}last_turns = {0}all % {0}period;
  const uint {0}firsts =
      {0}all / {0}period * {0}share + ({0}last_turns < {0}share ? {0}last_turns : {0}share);
)";

/// `{1}` is the side's letter, `{2}` the first logical group, `{3}` the step, `{4}` the call, `{6}`
/// the condition and `{5}` what separates two logical groups. That follows the last one too: PoCL
/// miscompiles a kernel whose work-items part ways after a barrier, unless another one joins them
/// at once.
constexpr std::string_view group_loop = R"(    {0}item.groups = {0}groups_{1};
    {0}item.size = {0}size_{1};
    {0}item.offset = {0}offset_{1};
    const uint {0}count = {0}groups_{1}.x * {0}groups_{1}.y * {0}groups_{1}.z;
    uint {0}next = {2};
    if ({0}next >= {0}count) return;
    do {{
      {0}item.id = {0}unflatten((uint)get_local_id(0), {0}size_{1});
      {0}item.group = {0}unflatten({0}next, {0}groups_{1});
      {4};
{5}      {0}next += {3};
    }} while ({6});
)";

std::string run_side(const EntryCall &call, std::size_t side, std::string_view prefix, bool loops) {
  const auto spell = [&](std::string_view text) {
    return fmt::format(fmt::runtime(text), prefix, side_letters[side]);
  };
  std::vector<std::string> arguments = call.arguments;
  if (call.takes_item) arguments.push_back(spell("&{0}item"));
  // A kernel with a barrier fills the physical group, and must not be under a condition that a
  // compiler could take for divergent.
  const std::string guard =
      call.synchronises ? "" : spell("if ({0}item.id.z < {0}size_{1}.z)\n        ");
  return fmt::format(
      fmt::runtime(group_loop), prefix, side_letters[side],
      spell(side == 0 ? "{0}round * {0}share + {0}turn"
                      : "{0}round * ({0}period - {0}share) + {0}turn - {0}share"),
      spell(side == 0 ? "{0}firsts" : "{0}all - {0}firsts"),
      fmt::format("{}{}({})", guard, call.function, fmt::join(arguments, ", ")),
      call.uses_local_memory || call.synchronises ? "      barrier(CLK_LOCAL_MEM_FENCE);\n" : "",
      spell(loops ? "{0}next < {0}count" : "0"));
}

std::string define_one_entry(const std::array<EntryCall, 2> &calls,
                             std::span<const LocalSlot> slots, std::string_view prefix,
                             bool loops) {
  std::string text =
      fmt::format("__kernel void {}fused{}(\n", prefix, loops ? "" : metadata::once_suffix);
  for (std::size_t side = 0; side < calls.size(); ++side) {
    for (const std::string &parameter : calls[side].parameters) text += "    " + parameter + ",\n";
    text += fmt::format("    uint4 {0}groups_{1}, uint4 {0}size_{1}, ulong4 {0}offset_{1},\n",
                        prefix, side_letters[side]);
  }
  text += fmt::format("    uint {0}share, uint {0}period) {{\n  {0}Item {0}item;\n", prefix);
  for (std::size_t i = 0; i < slots.size(); ++i)
    text += fmt::format("  __local uchar {0}slot{1}[{2}] __attribute__((aligned({3})));\n"
                        "  {0}item.slot{1} = {0}slot{1};\n",
                        prefix, i, slots[i].bytes, slots[i].alignment);
  text += fmt::format(fmt::runtime(dealing), prefix);
  return text + fmt::format("  if ({0}turn < {0}share) {{\n{1}  }} else {{\n{2}  }}\n}}\n", prefix,
                            run_side(calls[0], 0, prefix, loops),
                            run_side(calls[1], 1, prefix, loops));
}

} // namespace

bool has_logical_version(std::string_view name, unsigned arguments) {
  return std::ranges::any_of(logical_versions, [&](const LogicalVersion &version) {
    return version.name == name && arguments == (version.takes_dimension ? 1 : 0);
  });
}

bool is_used_by_entry(std::string_view name) {
  return name == "barrier" || name == "CLK_LOCAL_MEM_FENCE" || has_logical_version(name, 1);
}

std::string declare_item(std::string_view prefix) {
  return fmt::format("__private const {0}Item *{0}item", prefix);
}

std::string slot_address(std::size_t slot, std::string_view prefix) {
  return fmt::format("{}item->slot{}", prefix, slot);
}

std::string define_logical_items(const std::set<std::string> &builtins, std::size_t slots,
                                 std::string_view prefix, unsigned language_version) {
  std::string members;
  for (std::size_t i = 0; i < slots; ++i) members += fmt::format("  __local void *slot{};\n", i);
  std::string text = fmt::format(fmt::runtime(item_type), prefix, members);
  const auto define = [&](std::string_view type, std::string_view name,
                          const std::string &parameters, std::string_view body) {
    text += define_inline(type, name, parameters, body, prefix, language_version);
  };
  const std::string item = fmt::format("__private const {}Item *i", prefix);
  define("uint4", "unflatten", "uint n, uint4 box", unflatten_body);
  define("size_t", "at", "uint4 v, uint d",
         "  return d == 0 ? v.x : d == 1 ? v.y : d == 2 ? v.z : 0;\n");
  define("size_t", "offset_at", item + ", uint d",
         "  return (size_t)(d == 0 ? i->offset.x : d == 1 ? i->offset.y : d == 2 ? i->offset.z : "
         "0);\n");
  for (const LogicalVersion &version : logical_versions)
    if (builtins.contains(std::string(version.name)))
      define(version.type, version.name, (version.takes_dimension ? "uint d, " : "") + item,
             fmt::format("  return {};\n", version.value));
  return text;
}

std::string define_entry(const std::array<EntryCall, 2> &calls, std::span<const LocalSlot> slots,
                         std::string_view prefix) {
  return define_one_entry(calls, slots, prefix, true) +
         define_one_entry(calls, slots, prefix, false);
}

} // namespace clcl::rewrite
