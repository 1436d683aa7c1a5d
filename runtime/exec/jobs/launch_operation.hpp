#pragma once

#include "exec/jobs/job_queue.hpp"
#include "exec/launch/launcher.hpp"
#include "exec/launch/routine.hpp"

namespace clcl::exec {

/// A launch as a command: it runs in its call, in a later turn, or as a job.
class LaunchOperation final : public Operation {
public:
  /// `queue` is the number of its lane, unless the caller has chosen devices.
  LaunchOperation(const Launch &launch, std::optional<unsigned> queue, JobQueue &jobs, Loops &loops)
      : launch_(launch), queue_(queue), jobs_(jobs), loops_(loops) {}

  void add_claims(std::vector<Claim> &claims) override ENGINE_LOCKED;
  bool uses_host_memory() const override;
  bool is_brief() const override ENGINE_LOCKED;
  bool defers(const Placement &placement, bool blocked) override ENGINE_LOCKED;
  std::unique_ptr<Operation> detach() override ENGINE_LOCKED;
  bool may_start(Pending &command) override ENGINE_LOCKED;
  void run(Turn &turn) override ENGINE_LOCKED;
  void lose_results() override ENGINE_LOCKED { bound().lose_results(); }

private:
  const BoundLaunch &bound() ENGINE_LOCKED;
  bool finds_routine(const Placement &placement) ENGINE_LOCKED;
  bool becomes_job(const Placement &placement) ENGINE_LOCKED;

  std::unique_ptr<const Launch> owned_; ///< A copy, once `detach` has been called.
  const Launch &launch_;
  std::optional<unsigned> queue_;
  JobQueue &jobs_;
  Loops &loops_;
  std::unique_ptr<BoundLaunch> bound_;
  /// Whether it claims all of its arguments, which spares it the evaluation of its footprints.
  bool coarse_ = false;
  bool chained_ = false; ///< The answer of `Loops::continues_chain`.
  /// What `defers` has found, if the launch was not blocked.
  std::optional<bool> deferred_;
  bool is_job_ = false;
  // Set if `defers` has chosen where it runs.
  std::optional<RoutineLaunch> routine_;
  std::unique_ptr<Launcher> launcher_;
  std::unique_ptr<Job> job_;
};

} // namespace clcl::exec
