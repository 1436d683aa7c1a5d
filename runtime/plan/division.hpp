#pragma once

#include "plan/regions.hpp"

namespace clcl::plan {

/// Consecutive work-groups in the order of a `Division`.
struct GroupRange {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  std::uint64_t end() const { return first + count; }
  bool operator==(const GroupRange &) const = default;
};

/// Numbers the work-groups of a launch so that the divided dimension varies slowest.
class Division {
public:
  Division() = default;
  Division(const Index3 &groups, unsigned dimension);

  unsigned dimension() const { return order_[0]; }
  /// The number of work-groups that share one id in the divided dimension.
  std::uint64_t layer() const { return groups_[order_[1]] * groups_[order_[2]]; }
  GroupRange all() const { return {0, layer() * groups_[order_[0]]}; }
  /// At most five boxes that cover exactly `range`; one if it consists of whole layers.
  std::vector<Box> boxes(GroupRange range) const;
  /// The boxes that cover `range`, each as a range of work-groups.
  std::vector<GroupRange> parts(GroupRange range) const;

  bool operator==(const Division &) const = default;

private:
  Index3 groups_{1, 1, 1};
  std::array<unsigned, 3> order_{2, 1, 0}; ///< From the slowest dimension to the fastest.
};

} // namespace clcl::plan
