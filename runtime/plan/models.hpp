// The decision trees that `clcl train` fits. docs/internals/models.md describes their file.
#pragma once

#include "plan/features.hpp"

#include <optional>

namespace clcl::plan {

/// The affinity tree and the fusion tree. It never changes, so any threads may share it.
class Models {
public:
  /// Throws `std::invalid_argument`, with the cause, unless the text holds two sound trees.
  explicit Models(std::string_view json);

  /// The job's time on the CPU over that on the GPU, from host memory to host memory. It is below 1
  /// exactly when the job is classed with the CPU.
  double cpu_over_gpu(const JobFacts &job) const;

  /// The best mix, if fusing on the GPU clearly beats both running in turn and using two queues.
  std::optional<Mix> fusion(const JobFacts &first, const JobFacts &second) const;

  /// A leaf has only a `ratio`. Children come after their parent.
  struct Node {
    std::optional<std::size_t> feature;
    double threshold = 0;
    std::size_t at_most = 0, above = 0;
    double ratio = 1;
  };

private:
  std::vector<Node> affinity_;
  std::vector<Node> fusion_;
  std::vector<Mix> mixes_;
};

} // namespace clcl::plan
