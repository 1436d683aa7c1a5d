// Launches whose buffers do not fit a device run in rounds, each of which does.
#pragma once

#include "plan/merge_plan.hpp"

namespace clcl::plan {

struct Capacity {
  std::uint64_t total = 0;
  std::uint64_t largest = 0; ///< Of one allocation.
  std::uint64_t alignment = 1;

  /// What a device allocates for a storage of `size` bytes, of which it uses `used`.
  Range window(Range used, std::uint64_t size) const;
  bool holds(std::span<const Range> windows) const;
};

/// The smallest range that holds both.
Range cover(Range a, Range b);

/// For each storage, the window that a device needs for these touches.
std::vector<Range> windows(std::span<const Touch> touches, std::span<const std::uint64_t> sizes,
                           const Capacity &capacity);

/// The division whose chunks need the smallest windows.
Division choose_compact_division(const LaunchFacts &facts);

/// Each round has at most one chunk a device, which fits that device's capacity.
using Round = std::vector<Chunk>;

/// Cuts `chunks`, which all name a device, into the largest parts that fit. Unless `divisible`,
/// they have to fit as they are. Throws `std::length_error`, saying which buffers are in the way.
std::vector<Round> cut_into_rounds(const LaunchFacts &facts, const Division &division,
                                   std::span<const Chunk> chunks, bool divisible,
                                   std::span<const std::uint64_t> sizes,
                                   std::span<const Capacity> capacities);

} // namespace clcl::plan
