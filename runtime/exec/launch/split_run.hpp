#pragma once

#include "exec/launch/bound_launch.hpp"

namespace clcl::exec {

struct SplitOptions {
  /// The devices that take part. The calling thread drives the first.
  std::vector<Device *> devices;
  /// As for `plan::Dispenser`: set if devices may take over each other's pieces.
  std::vector<double> group_seconds = {};
};

struct SplitOutcome {
  struct Share {
    std::uint64_t groups = 0;
    Time computing = 0; ///< By the device's clock.
  };
  std::vector<Share> shares; ///< By device.
  /// The work-groups of devices that failed. They have not run, or their results were discarded.
  std::vector<plan::GroupRange> left_over;
};

/// Runs the pieces of a plan on several devices and merges the results. Returns when all is done.
/// Throws if data cannot be fetched or merged. Needs the engine's mutex.
SplitOutcome run_split(const BoundLaunch &launch, const std::shared_ptr<const plan::Plan> &plan,
                       const SplitOptions &options);

} // namespace clcl::exec
