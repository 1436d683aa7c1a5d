// Schedules cut the work-groups of a launch into chunks and say who may take each.
#pragma once

#include "plan/division.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace clcl::plan {

struct Chunk {
  GroupRange groups;
  /// Without a device, the first one that is free takes the chunk.
  std::optional<std::size_t> device;

  bool operator==(const Chunk &) const = default;
};

/// What a schedule has to cut.
struct Workload {
  std::uint64_t groups = 0;
  /// Chunks of whole layers have simple footprints, so schedules prefer them.
  std::uint64_t layer = 1;
  std::size_t devices = 1;
};

/// Returns chunks that cover the workload once, in order. An empty function stands for `auto`,
/// which needs more than the workload to decide.
using Schedule = std::function<std::vector<Chunk>(const Workload &)>;

// The functions here throw `std::invalid_argument` on bad input.

/// Weights must be finite, not negative and not all zero.
void check_weights(std::span<const double> weights);

/// One share a device. A device of weight zero gets none. Without weights, they are equal.
Schedule weighted_schedule(std::vector<double> weights);

/// A `chunk` of 0 leaves the size to the schedule.
Schedule named_schedule(std::string_view name, std::uint64_t chunk);
/// Parses NAME[,CHUNK].
Schedule parse_schedule(std::string_view text);

/// Runs `schedule`, checks its answer and drops empty chunks.
std::vector<Chunk> cut(const Schedule &schedule, const Workload &workload);

} // namespace clcl::plan
