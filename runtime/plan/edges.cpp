#include "plan/edges.hpp"

#include "plan/tuning.hpp"

namespace clcl::plan {

GroupRange inner_groups(const LaunchFacts &facts, const Division &division, GroupRange groups,
                        std::span<const Region> awaited) {
  // An inner work-group might wait for one at an edge.
  if (facts.kernel.reason) return {};
  const auto waits = [&](std::uint64_t first, std::uint64_t end) {
    const std::vector<Touch> touches = touch(facts, division, {first, end - first});
    for (std::size_t s = 0; s < touches.size(); ++s)
      if (touches[s].need.intersects(awaited[s]) || touches[s].own.intersects(awaited[s]))
        return true;
    return false;
  };
  const std::uint64_t layer = division.layer();
  const std::uint64_t middle = groups.first + round_down(groups.count / 2, layer);
  // The shortest edge, of none or a power of two of layers, that leaves its half free of waiting.
  const auto edge = [&](auto half_waits) -> std::optional<std::uint64_t> {
    const std::uint64_t longest = round_down(groups.count / tuning.edge_parts, layer);
    if (half_waits(longest)) return std::nullopt;
    for (std::uint64_t length = 0; length < longest; length = std::max(layer, 2 * length))
      if (!half_waits(length)) return length;
    return longest;
  };
  if (middle == groups.first) return {};
  const auto low = edge([&](std::uint64_t length) { return waits(groups.first + length, middle); });
  if (!low) return {};
  const auto high =
      edge([&](std::uint64_t length) { return waits(middle, groups.end() - length); });
  if (!high) return {};
  return {groups.first + *low, groups.count - *low - *high};
}

} // namespace clcl::plan
