#pragma once

#include "exec/launch/probe.hpp"
#include "plan/features.hpp"
#include "plan/mix.hpp"
#include "plan/placement.hpp"

namespace clcl::exec {

class FusedKernel;

/// A deferred launch for which the `JobQueue` chooses when and where it starts. It needs the
/// engine's mutex.
struct Job {
  enum class State : std::uint8_t { Blocked, Waiting, Uploading, Computing, InTurn, Done };

  /// Whether a launch may start late and elsewhere: that changes nothing that a program can see,
  /// and no error is in sight that the caller should have got. `devices` are those that it named.
  static bool may_wait(const BoundLaunch &launch, plan::DeviceSet devices) ENGINE_LOCKED;

  Job(const BoundLaunch &bound, Operation &own) : launch(bound), operation(own) {}

  plan::JobFacts facts(const Device &target) const {
    return plan::job_facts(launch.facts(), touches, target.info().memory);
  }

  const BoundLaunch &launch;
  Operation &operation;
  State state = State::Blocked;
  std::uint64_t number = 0; ///< In order of arrival.

  // Once it is waiting.
  Pending *command = nullptr;
  std::vector<plan::Touch> touches; ///< Of all its work-groups.
  plan::Candidate candidate;
  TimingSampler sampler;
  std::vector<Probe> probes;

  // Once it has started.
  Device *device = nullptr;
  Lane *lane = nullptr;
  Time start = 0;
  bool timed = false; ///< Whether `sampler` wants its time.
  /// The job that runs fused with this one, or null.
  Job *partner = nullptr;
  std::shared_ptr<FusedKernel> fused;
  plan::Mix mix;
  /// For a job that is `Done` because it ran as another's `partner`: the fused kernel's end.
  Completion completion;
};

/// Runs a job that has a lane, with its partner, as one task, and counts them in the report. If
/// `uploaded` is given, it is called between the uploads and the kernel, and the task is confirmed
/// and writes back; the kernel's time is then returned, or 0 if it was not timed. Throws if the
/// jobs have not run, and they can then run again, unless the device had the only copy of what they
/// read and write.
Time run_job(Job &job, Lock &lock, const std::function<void()> &uploaded) ENGINE_LOCKED;

/// Whether the device can allocate what the job and its partner lack without evicting anything.
bool fits_beside_others(const Job &job) ENGINE_LOCKED;

} // namespace clcl::exec
