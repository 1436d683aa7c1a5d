#include "plan/lists.hpp"

#include <fmt/core.h>
#include <map>

namespace clcl::plan {

void plan_lists(const LaunchFacts &facts, Plan &plan) {
  const auto binding_of = [&](const metadata::Access &access) {
    return std::ranges::find(facts.bindings, access.parameter, &Binding::parameter);
  };
  const auto refuse = [&](const metadata::Access &access, const char *problem) {
    plan.refusal =
        fmt::format("{}:{}: work-groups append to a list in '{}', {}", access.file, access.line,
                    facts.kernel.parameters[access.parameter].name, problem);
  };
  std::map<metadata::ExprId, List> lists;
  for (const metadata::Access &access : facts.kernel.accesses) {
    const auto binding = binding_of(access);
    if (!access.slot || binding == facts.bindings.end()) continue;
    const auto rows = metadata::slots_of(facts.kernel, facts.grid, facts.arguments, access);
    if (!rows) return refuse(access, "but not at evenly spaced places up to a limit");
    List::Part part{binding->storage, *rows};
    part.rows.offset += binding->range.begin;
    List &list = lists[*access.slot];
    Merge &merge = plan.merges[part.storage];
    if (rows->count == 0 || std::ranges::count(list.columns, part) != 0) continue;
    const Region bytes(part.rows);
    if (merge.contested.intersects(bytes)) return refuse(access, "whose entries may overlap");
    merge.strategy = MergeStrategy::Append;
    merge.contested |= bytes;
    if (access.kind == metadata::AccessKind::Write) {
      list.columns.push_back(part);
      continue;
    }
    list.counter = part;
    for (Piece &piece : plan.pieces) piece.touches[part.storage].need |= bytes;
  }
  for (const metadata::Access &access : facts.kernel.accesses)
    if (const auto binding = binding_of(access);
        !access.slot && binding != facts.bindings.end() && plan.merges[binding->storage].strategy)
      return refuse(access, "and also use that buffer in another way");

  for (std::size_t s = 0; s < facts.storages; ++s) {
    plan.merges[s].contested = plan.merges[s].contested.coarse();
    for (Piece &piece : plan.pieces) piece.touches[s].own = plan.merges[s].contested;
  }
  for (auto &[slot, list] : lists)
    // A counter in a null buffer is never reached.
    if (list.counter.rows.length != 0) plan.lists.push_back(std::move(list));
}

} // namespace clcl::plan
