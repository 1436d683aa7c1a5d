#include "analysis/analysis.hpp"
#include "analysis/notation.hpp"
#include "metadata/footprint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace clcl::analysis {
namespace {

using metadata::Access;
using metadata::AccessKind;
using metadata::AtomicOp;
using metadata::ExprId;
using metadata::Kernel;
using metadata::Op;
using Accesses = std::vector<const Access *>;

/// For each node, whether the launch alone bounds it: no data decides more than a choice in it, and
/// its loops have conditions.
std::vector<bool> bounded_nodes(const Kernel &kernel) {
  std::vector<bool> bounded(kernel.expressions.size());
  const auto is_bounded = [&](ExprId id) -> bool { return bounded[id]; };
  const auto holds = [&](const metadata::Expr &expr) {
    if (expr.op == Op::Counter)
      return std::ranges::any_of(kernel.loops[expr.value].conditions, is_bounded);
    if (expr.op == Op::UMin) return std::ranges::any_of(expr.used_operands(), is_bounded);
    return std::ranges::all_of(expr.used_operands().subspan(expr.op == Op::Select ? 1 : 0),
                               is_bounded);
  };
  for (ExprId id = 0; id < bounded.size(); ++id) bounded[id] = !is_data(kernel.expressions[id].op);
  // A loop's conditions come after its counter, so what they show takes another pass to spread.
  for (bool changed = true; changed;) {
    changed = false;
    for (ExprId id = 0; id < bounded.size(); ++id) {
      const metadata::Expr &expr = kernel.expressions[id];
      if (holds(expr) || !bounded[id]) continue;
      bounded[id] = false;
      changed = true;
    }
  }
  return bounded;
}

std::string verb_of(const Access &access) {
  constexpr std::string_view operations[] = {
      "add",        "and",          "or",           "xor",       "signed min",
      "signed max", "unsigned min", "unsigned max", "float add", "update"};
  if (access.kind == AccessKind::Read) return "reads";
  if (access.kind == AccessKind::Write) return access.slot ? "appends at" : "writes";
  return fmt::format("atomic {} on", operations[static_cast<std::size_t>(access.atomic)]);
}

std::string target_of(const Kernel &kernel, const Access &access, const Notation &notation) {
  const metadata::Parameter &buffer = kernel.parameters[access.parameter];
  if (!access.offset) return "anywhere in " + buffer.name;
  if (!is_image(buffer.kind)) return notation.memory(access);
  return fmt::format("{}[{}]", buffer.name, notation.expression(*access.offset));
}

/// A line for each loop whose counter is used. Adds to `bounds` the conditions on those counters.
std::string describe_loops(const Kernel &kernel, const SourceNames &names, const Notation &notation,
                           std::set<ExprId> &bounds) {
  std::set<std::uint32_t> counted;
  for (const metadata::Expr &expr : kernel.expressions)
    if (expr.op == Op::Counter) counted.insert(expr.value);
  std::string text;
  for (const std::uint32_t loop : counted) {
    text += fmt::format("  {}{}\n", loop < names.loops.size() ? names.loops[loop].place + ": " : "",
                        notation.loop(loop));
    for (const ExprId condition : kernel.loops[loop].conditions)
      if (uses_counter(kernel, {&condition, 1}, loop)) bounds.insert(condition);
  }
  return text;
}

/// The strategies that a buffer can take. Which one fits shows only with a launch's values.
std::string merge_of(const Accesses &accesses, bool bounded, bool image) {
  const auto is_kind = [](AccessKind kind) {
    return [kind](const Access *access) { return access->kind == kind; };
  };
  const auto update = std::ranges::find_if_not(accesses, is_kind(AccessKind::Read));
  if (update == accesses.end()) return "none, it is only read";
  if (std::ranges::any_of(accesses, [](const Access *access) { return access->slot.has_value(); }))
    return "append if only the list and its counter use the buffer, otherwise one device";
  const Access &first = **update;
  const bool one_width =
      first.width != 0 && std::ranges::all_of(accesses, [&](const Access *access) {
        return access->kind == AccessKind::Read || access->width == first.width;
      });
  const bool folds = one_width && std::ranges::all_of(accesses, [&](const Access *access) {
                       return access->kind == AccessKind::Atomic &&
                              access->atomic == first.atomic && first.atomic != AtomicOp::Other;
                     });
  std::string fallback = "one device, as its stores have no common aligned width";
  if (image)
    fallback = "one device";
  else if (folds)
    fallback = "combine";
  else if (std::ranges::all_of(accesses, [](const Access *access) {
             return access->kind == AccessKind::Read ||
                    (access->kind == AccessKind::Atomic && access->atomic != AtomicOp::Other &&
                     access->width != 0);
           }))
    fallback = "combine if each element gets one kind of access, or else one device";
  else if (std::ranges::any_of(accesses, is_kind(AccessKind::Atomic)))
    fallback = "one device, as its atomics cannot be combined";
  else if (one_width)
    fallback = fmt::format("diff in {}-byte units", first.width);
  if (!bounded) return fallback;
  return "slice if the chunks write apart (packed if in stripes), otherwise " + fallback;
}

std::string variants_of(const Kernel &kernel) {
  if (!kernel.places) return {};
  std::string integers, pointers;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i)
    if (const metadata::Parameter &parameter = kernel.parameters[i]; kernel.places->parameters[i])
      (is_buffer(parameter.kind) ? pointers : integers) += ", " + parameter.name;
  std::string text = fmt::format("  a variant may fix the launch's sizes{}\n", integers);
  if (pointers.empty()) return text;
  return text + fmt::format("    and restrict {}, each if it shares no written bytes\n",
                            pointers.substr(2));
}

} // namespace

std::string explain(const Kernel &kernel, const SourceNames &names) {
  std::string text =
      fmt::format("kernel {}: {}\n", kernel.name,
                  kernel.reason ? "not splittable: " + *kernel.reason : "splittable");
  if (kernel.reason && may_split(kernel))
    text += "  except in a launch where no chunk touches bytes that another writes\n";
  if (kernel.relies_on_vendor && may_split(kernel))
    text += "  only among devices of one kind: it has assembly or a vendor's built-in, or may "
            "exchange values without a barrier\n";
  const Notation notation(kernel, names);
  std::set<ExprId> loop_bounds;
  text += describe_loops(kernel, names, notation, loop_bounds);

  const std::vector<bool> bounded = bounded_nodes(kernel);
  const std::vector<metadata::Lookup> lookups = metadata::lookups(kernel);
  std::string unbounded;
  for (std::uint32_t index = 0; index < kernel.parameters.size(); ++index) {
    const metadata::Parameter &buffer = kernel.parameters[index];
    if (!allows(buffer.kind, AccessKind::Read)) continue;
    Accesses accesses;
    for (const Access &access : kernel.accesses)
      if (access.parameter == index) accesses.push_back(&access);
    std::ranges::stable_sort(accesses, {}, &Access::line);
    text += fmt::format("  {} {}{}\n", is_image(buffer.kind) ? "image" : "buffer", buffer.name,
                        accesses.empty() ? ": not used" : "");
    bool writes_bounded = true;
    for (const Access *access : accesses) {
      const std::string place =
          access->file.empty() ? "" : fmt::format("{}:{}: ", access->file, access->line);
      text += fmt::format("    {}{} {}\n", place, verb_of(*access),
                          target_of(kernel, *access, notation));
      std::vector<ExprId> guards = access->guards;
      std::erase_if(guards, [&](ExprId guard) { return loop_bounds.contains(guard); });
      if (!guards.empty()) text += fmt::format("      if {}\n", notation.conditions(guards));
      if (access->kind != AccessKind::Read && !(access->offset && bounded[*access->offset]))
        writes_bounded = false;
    }
    std::string tables;
    for (const metadata::Lookup &lookup : lookups)
      if (std::ranges::count(lookup.narrows, index) != 0)
        tables += (tables.empty() ? "" : ", ") + kernel.parameters[lookup.parameter].name;
    if (!tables.empty())
      text += fmt::format("    narrowed by the contents of {}, where reading them pays\n", tables);
    if (!accesses.empty() && !kernel.reason)
      text += fmt::format("    merge: {}\n", merge_of(accesses, writes_bounded || !tables.empty(),
                                                      is_image(buffer.kind)));
    if (!writes_bounded) unbounded += (unbounded.empty() ? "" : ", ") + buffer.name;
  }
  return text + fmt::format("  write footprints: {}\n{}",
                            unbounded.empty() ? "all bounded" : "depend on data in " + unbounded,
                            variants_of(kernel));
}

} // namespace clcl::analysis
