#pragma once

#include "plan/merge_plan.hpp"

namespace clcl::plan {

/// Gives the plan the lists that the launch appends to, and their storages the strategy `Append`
/// and their touches. Refuses the plan if anything else uses those storages, or if the entries do
/// not lie evenly apart.
void plan_lists(const LaunchFacts &facts, Plan &plan);

} // namespace clcl::plan
