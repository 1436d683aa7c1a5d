// The numbers from which the models judge a launch that has never run.
#pragma once

#include "plan/merge_plan.hpp"
#include "plan/mix.hpp"

#include <string_view>

namespace clcl::plan {

/// What is known of a launch before it runs.
struct JobFacts {
  const metadata::Kernel &kernel; ///< Only its `counts` are used.
  metadata::Grid grid;
  double work = 1;                 ///< For each work-item, from `metadata::estimate_work`.
  std::uint64_t input_bytes = 0;   ///< What a device needs before the launch.
  std::uint64_t output_bytes = 0;  ///< What the launch may write.
  std::uint64_t device_memory = 0; ///< The GPU's.
};

/// `touches` are those of all the launch's work-groups.
JobFacts job_facts(const LaunchFacts &launch, std::span<const Touch> touches,
                   std::uint64_t device_memory);

struct Feature {
  std::string_view name;
  float value; ///< In single precision, as scikit-learn's trees see it. Always finite.
};

/// The features for the affinity tree. Their names and order are the same for every job.
std::vector<Feature> affinity_features(const JobFacts &job);
std::vector<Feature> fusion_features(const JobFacts &first, const JobFacts &second, Mix mix);

} // namespace clcl::plan
