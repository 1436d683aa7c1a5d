// What a whole launch would take on each device, for the job queue.
#pragma once

#include "plan/balance.hpp"
#include "plan/placement.hpp"

#include <functional>

namespace clcl::plan {

struct JobCost {
  Candidate candidate;
  /// Devices that have not been timed, and by the model might be near the primary, or beat it.
  DeviceSet promising = 0;
  DeviceSet favoured = 0;
};

/// A device that has been timed is judged by that. For a CPU beside a primary GPU, `cpu_over_gpu`
/// otherwise gives the ratio of their times, from host to host.
JobCost job_cost(const Situation &situation, std::span<const Touch> touches,
                 const std::function<double()> &cpu_over_gpu);

} // namespace clcl::plan
