// How two launches share the work-groups of a fused kernel.
#pragma once

#include <algorithm>
#include <cstdint>

namespace clcl::plan {

/// Of every `period` consecutive physical work-groups, `first` run the first kernel and the rest
/// the second. `0 < first < period`.
struct Mix {
  std::uint32_t first = 1;
  std::uint32_t period = 2;

  /// This mix with the two kernels in the other order.
  Mix swapped() const { return {period - first, period}; }
  bool operator==(const Mix &) const = default;
};

/// The logical work-groups of one of the two launches.
struct MixedLaunch {
  std::uint64_t groups = 1;
  /// Whether a physical group may run several of them in turn.
  bool may_loop = true;
};

/// The number of physical work-groups, a multiple of the period. Each logical group gets its own,
/// unless that would leave very many with nothing to do: the longer launch then loops, and still
/// has enough groups to keep `compute_units` evenly busy.
inline std::uint64_t physical_groups(Mix mix, MixedLaunch first, MixedLaunch second,
                                     unsigned compute_units) {
  constexpr std::uint64_t groups_per_unit = 64;
  const auto periods = [](std::uint64_t groups, std::uint64_t share) {
    return (groups + share - 1) / share;
  };
  const auto least = [&](MixedLaunch launch, std::uint64_t share) {
    const std::uint64_t plenty = groups_per_unit * std::max(compute_units, 1U);
    return periods(launch.may_loop ? std::min(launch.groups, plenty) : launch.groups, share);
  };
  const std::uint64_t rest = mix.period - mix.first;
  const std::uint64_t shared =
      std::min(periods(first.groups, mix.first), periods(second.groups, rest));
  return mix.period * std::max({shared, least(first, mix.first), least(second, rest)});
}

} // namespace clcl::plan
