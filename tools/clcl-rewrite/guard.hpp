// The last resort for sources that get past the counted limits.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace clcl::rewrite_tool {

/// The time and memory that a run may take. Zero lifts a limit.
struct ResourceLimits {
  std::uint64_t cpu_seconds = 9;
  std::uint64_t memory_mebibytes = 3072;
  /// By default 20 more than `cpu_seconds`, unless that limit is lifted.
  std::optional<std::uint64_t> wall_seconds;
};

/// Runs `work` on a thread with a very large stack, and passes on what it throws. If it overflows
/// even that or passes a limit, the process ends with a message and status 1.
void run_guarded(const ResourceLimits &limits, const std::function<void()> &work);

} // namespace clcl::rewrite_tool
