#pragma once

#include "plan/merge_plan.hpp"

namespace clcl::plan {

/// The middle of `groups` that touches none of the `awaited` bytes of any storage, and so can run
/// while those arrive. The rest are its *edges*. It is empty if they would be most of the work.
GroupRange inner_groups(const LaunchFacts &facts, const Division &division, GroupRange groups,
                        std::span<const Region> awaited);

} // namespace clcl::plan
