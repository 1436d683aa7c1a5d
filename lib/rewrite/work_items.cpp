#include "rewrite/work_items.hpp"

#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

constexpr unsigned first_group = 1;
constexpr unsigned groups = 2;
constexpr unsigned offset = 4;

struct Replacement {
  std::string_view name;
  bool takes_dimension;
  unsigned needs;
  /// `{0}` is the prefix. A dimension above 2 gets the device's own answer, whatever that is.
  std::string_view body;
};

/// In the order of `WorkItemFunction`.
constexpr std::array<Replacement, 6> replacements{{
    {"get_global_id", true, first_group | offset,
     "  return get_global_id(d) + ({0}pick({0}first_group, d) * get_local_size(d) + "
     "{0}pick({0}offset, d));\n"},
    {"get_group_id", true, first_group, "  return get_group_id(d) + {0}pick({0}first_group, d);\n"},
    {"get_num_groups", true, groups,
     "  return d < 3 ? {0}pick({0}groups, d) : get_num_groups(d);\n"},
    {"get_global_size", true, groups,
     "  return d < 3 ? {0}pick({0}groups, d) * get_local_size(d) : get_global_size(d);\n"},
    {"get_global_offset", true, offset, "  return get_global_offset(d) + {0}pick({0}offset, d);\n"},
    {"get_global_linear_id", false, first_group | groups,
     "  size_t id = 0;\n"
     "  id = {0}nest(id, 2, {0}first_group, {0}groups);\n"
     "  id = {0}nest(id, 1, {0}first_group, {0}groups);\n"
     "  return {0}nest(id, 0, {0}first_group, {0}groups);\n"},
}};

/// From OpenCL C 2.0 on, the last group of an undivided launch may be smaller than the rest.
constexpr std::string_view uneven_global_size =
    "  return get_global_size(d) +\n"
    "         (d < 3 ? ({0}pick({0}groups, d) - get_num_groups(d)) * get_local_size(d) : 0);\n";

constexpr std::string_view nest_body = "  return outer * {0}get_global_size(d, {0}groups) + "
                                       "get_global_id(d) - get_global_offset(d) +\n"
                                       "         {0}pick({0}first_group, d) * get_local_size(d);\n";

const Replacement &replacement_of(WorkItemFunction function) {
  return replacements[static_cast<std::size_t>(function)];
}

template <typename Spell> std::string list_launch(LaunchParameters chosen, Spell spell) {
  std::string list;
  for (std::size_t i = 0; i < chosen.size(); ++i)
    if (chosen[i]) list += (list.empty() ? "" : ", ") + spell(i);
  return list;
}

} // namespace

std::optional<WorkItemFunction> find_work_item_function(std::string_view name,
                                                        unsigned parameter_count) {
  for (std::size_t i = 0; i < replacements.size(); ++i)
    if (replacements[i].name == name &&
        parameter_count == (replacements[i].takes_dimension ? 1 : 0))
      return static_cast<WorkItemFunction>(i);
  return std::nullopt;
}

std::string_view name_of(WorkItemFunction function) { return replacement_of(function).name; }

LaunchParameters needs_of(WorkItemFunction function) { return replacement_of(function).needs; }

std::string declare_launch(LaunchParameters chosen, std::string_view prefix,
                           std::string_view vector) {
  return list_launch(chosen, [&](std::size_t i) {
    return fmt::format("{} {}{}", vector, prefix, launch_parameter_names[i]);
  });
}

std::string pass_launch(LaunchParameters chosen, std::string_view prefix) {
  return list_launch(chosen, [&](std::size_t i) {
    return fmt::format("{}{}", prefix, launch_parameter_names[i]);
  });
}

std::string pass_undivided_launch(LaunchParameters chosen, std::string_view prefix,
                                  std::string_view vector) {
  return list_launch(chosen, [&](std::size_t i) {
    return 1U << i == groups ? fmt::format("{}all_groups()", prefix)
                             : fmt::format("({})(0)", vector);
  });
}

std::string define_inline(std::string_view type, std::string_view name, std::string_view parameters,
                          std::string_view body, std::string_view prefix,
                          unsigned language_version) {
  // Inlining is what folds a constant dimension. `static` arrived with OpenCL C 1.2.
  return fmt::format("{}__attribute__((always_inline))\n{} {}{}({}) {{\n{}}}\n",
                     language_version >= 120 ? "static inline " : "", type, prefix, name,
                     parameters, fmt::format(fmt::runtime(body), prefix));
}

std::string define_replacements(const std::set<WorkItemFunction> &functions, bool undivided,
                                std::string_view prefix, unsigned language_version) {
  std::string text;
  const auto define = [&](std::string_view type, std::string_view name,
                          const std::string &parameters, std::string_view body) {
    text += define_inline(type, name, parameters, body, prefix, language_version);
  };
  if (undivided)
    define("ulong4", "all_groups", "void",
           "  return (ulong4)((ulong)get_num_groups(0), (ulong)get_num_groups(1),\n"
           "                  (ulong)get_num_groups(2), (ulong)1);\n");
  if (!functions.empty())
    define("size_t", "pick", "ulong4 v, uint d",
           "  return (size_t)(d == 0 ? v.x : d == 1 ? v.y : d == 2 ? v.z : 0);\n");

  std::set<WorkItemFunction> needed = functions;
  if (needed.contains(WorkItemFunction::LinearId)) needed.insert(WorkItemFunction::GlobalSize);
  for (const WorkItemFunction function : needed) {
    const Replacement &replacement = replacement_of(function);
    const std::string launch = declare_launch(replacement.needs, prefix, "ulong4");
    if (function == WorkItemFunction::LinearId)
      define("size_t", "nest", "size_t outer, uint d, " + launch, nest_body);
    const bool uneven = function == WorkItemFunction::GlobalSize && language_version >= 200;
    define("size_t", replacement.name, (replacement.takes_dimension ? "uint d, " : "") + launch,
           uneven ? uneven_global_size : replacement.body);
  }
  return text;
}

} // namespace clcl::rewrite
