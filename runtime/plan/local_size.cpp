#include "plan/local_size.hpp"

#include <algorithm>

namespace clcl::plan {
namespace {

constexpr std::uint64_t preferred_items = 256;
constexpr std::uint64_t warp = 32;

/// The largest divisor of `n` up to `limit`; whole warps if that costs less than half of it.
std::uint64_t best_divisor(std::uint64_t n, std::uint64_t limit) {
  std::uint64_t largest = std::clamp<std::uint64_t>(limit, 1, n);
  while (n % largest != 0) --largest;
  for (std::uint64_t size = round_down(largest, warp); size > largest / 2; size -= warp)
    if (n % size == 0) return size;
  return largest;
}

} // namespace

Index3 choose_local_size(const Index3 &global, const GroupLimits &limits,
                         std::uint64_t least_groups) {
  const std::uint64_t items = global[0] * global[1] * global[2];
  std::uint64_t room = std::min({preferred_items, limits.items, items / least_groups});
  Index3 local{1, 1, 1};
  for (unsigned d = 0; d < 3; ++d) {
    local[d] = best_divisor(global[d], std::min(room, limits.sizes[d]));
    room /= local[d];
  }
  return local;
}

} // namespace clcl::plan
