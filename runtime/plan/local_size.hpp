#pragma once

#include "plan/regions.hpp"

namespace clcl::plan {

struct GroupLimits {
  std::uint64_t items = 1; ///< In one work-group.
  Index3 sizes{1, 1, 1};   ///< In each dimension.
};

/// A work-group size that divides `global`, suits CPUs and GPUs alike, and leaves at least
/// `least_groups` groups if the range has that many work-items.
Index3 choose_local_size(const Index3 &global, const GroupLimits &limits,
                         std::uint64_t least_groups);

} // namespace clcl::plan
