#include "plan/division.hpp"

#include <algorithm>

namespace clcl::plan {

Division::Division(const Index3 &groups, unsigned dimension) : groups_(groups) {
  auto *const slowest = std::ranges::find(order_, dimension);
  std::rotate(order_.begin(), slowest, slowest + 1);
}

std::vector<Box> Division::boxes(GroupRange range) const {
  const Index3 stride{layer(), groups_[order_[2]], 1};
  std::vector<Box> result;
  for (std::uint64_t at = range.first; at < range.end();) {
    // Take as many as fit of the largest unit that starts here: layers, rows or single groups.
    unsigned level = 0;
    while (at % stride[level] != 0 || range.end() - at < stride[level]) ++level;
    Box box;
    for (unsigned i = 0; i < 3; ++i) {
      const unsigned d = order_[i];
      box.first[d] = at / stride[i] % groups_[d];
      if (i > level) box.count[d] = groups_[d];
    }
    const unsigned d = order_[level];
    box.count[d] = std::min(groups_[d] - box.first[d], (range.end() - at) / stride[level]);
    at += box.count[d] * stride[level];
    result.push_back(box);
  }
  return result;
}

std::vector<GroupRange> Division::parts(GroupRange range) const {
  std::vector<GroupRange> result;
  for (const Box &box : boxes(range))
    result.push_back({result.empty() ? range.first : result.back().end(),
                      box.count[0] * box.count[1] * box.count[2]});
  return result;
}

} // namespace clcl::plan
