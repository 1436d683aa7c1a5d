#pragma once

#include "exec/launch/bound_launch.hpp"

namespace clcl::exec {

/// What the pieces of a split launch took.
struct SplitTimes {
  struct Share {
    std::uint64_t groups = 0;
    Time computing = 0; ///< By the device's clock.
  };
  std::vector<Share> shares; ///< By device.
  /// From when its inputs existed until its end. If it ran ahead, that is the time to enqueue it
  /// plus the longest share.
  Time duration = 0;
  bool complete = true; ///< Whether no work-groups were left over.

  /// For how long the busiest device computed.
  Time longest_share() const { return std::ranges::max(shares, {}, &Share::computing).computing; }
};

struct SplitOptions {
  /// The devices that take part. The calling thread drives the first.
  std::vector<Device *> devices;
  /// As for `plan::Dispenser`: set if devices may take over each other's pieces.
  std::vector<double> group_seconds = {};
  /// If set, the pieces are timed, and it is called when all have ended, on any thread.
  std::function<void(const SplitTimes &)> on_times = {};
};

struct SplitOutcome {
  std::vector<std::uint64_t> groups; ///< By device.
  /// Work-groups that have not run, or their results were discarded.
  std::vector<plan::GroupRange> left_over;
  const char *why = "the other devices failed"; ///< They are left over.
};

/// Runs the pieces of a plan as tasks on several devices, and merges the results. It returns before
/// the kernels end, unless the host has a part in the results or in who runs which piece, or a
/// device is remote or shares the host's memory. Throws if data cannot be fetched or merged.
SplitOutcome run_split(const BoundLaunch &launch, Turn &turn,
                       const std::shared_ptr<const plan::Plan> &plan,
                       const SplitOptions &options) ENGINE_LOCKED;

/// Whether that would neither wait for a device nor take long.
bool split_starts_at_once(const BoundLaunch &launch, const plan::Plan &plan,
                          const SplitOptions &options) ENGINE_LOCKED;

} // namespace clcl::exec
