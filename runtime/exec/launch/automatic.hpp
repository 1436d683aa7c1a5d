#pragma once

#include "exec/launch/probe.hpp"
#include "exec/launch/split_run.hpp"
#include "plan/job_cost.hpp"

namespace clcl::exec {

/// Measures the primary's link if that is due, and neither it nor the engine has other work.
void measure_due_link(Members &members, Turn &turn) ENGINE_LOCKED;

/// The `auto` schedule for one launch of a rewritten kernel: gathers what the planner needs to
/// decide, and feeds the measurements back.
class Automatic {
public:
  Automatic(const BoundLaunch &launch, Device &primary);

  /// The device to run on at once, and why, if the launch is not worth a decision.
  std::optional<std::pair<Device *, const char *>> shortcut() ENGINE_LOCKED;
  /// The earlier launch whose time is worth waiting for before a decision.
  Fence awaited_timing() const;
  /// The devices of the primary's kind whose builds are worth waiting for before a decision.
  std::vector<Device *> awaited_builds() const;
  plan::Decision decide() ENGINE_LOCKED;
  /// The trials of devices that might improve on a decision.
  std::vector<Probe> probes(const plan::Decision &decision) const;
  /// Commits to a decision.
  void begin(const plan::Decision &decision);

  /// The launch's site, as in `plan::Layout`.
  std::uint64_t site() const { return learning_.site; }
  /// Whether it takes long, and is known or likely to gain from a device besides the primary.
  bool could_spread() const ENGINE_LOCKED;
  /// The time on the primary of a launch that other devices may well share, and otherwise 0.
  double seconds_to_share() const ENGINE_LOCKED;

  /// Whether this launch should be timed if it runs whole, and what to do with the time.
  bool wants_time() const { return wants_time_; }
  void want_time() { wants_time_ = true; }
  bool brief() const { return brief_; }
  const TimingSampler &sampler() const { return sampler_; }
  /// The part of the device that the whole launch fills, for `Watch::load`.
  double load(const Device &device) const;
  void started_whole(Completion completion);
  /// What to do with the times of a split that follows `decision`.
  std::function<void(const SplitTimes &)> learner(const plan::Decision &decision) const;

  // For the job queue.
  /// Whether the launch has much to move to the primary, or with `any`, anything; and whether it
  /// takes long there.
  bool lacks_data(bool any) const ENGINE_LOCKED;
  bool lengthy() const;
  /// What the whole launch would be to each device. `due` gets the probes that are due.
  plan::Candidate as_candidate(std::span<const plan::Touch> touches,
                               const std::function<double()> &cpu_over_gpu,
                               std::vector<Probe> &due) ENGINE_LOCKED;

private:
  void size_up();
  /// Notes where the data is and which devices are ready.
  void survey() ENGINE_LOCKED;
  plan::Situation situation() const REQUIRES(timings_mutex);
  std::uint64_t missing_bytes(const Device &device) const ENGINE_LOCKED;

  const BoundLaunch &launch_;
  Members &members_;
  Learning &learning_;
  TimingSampler sampler_;
  Device &primary_;
  plan::LaunchFacts facts_;
  std::shared_ptr<const plan::Machine> machine_;
  std::vector<plan::StorageState> storages_;
  plan::DeviceSet ready_ = 0;
  double seconds_ = 0; ///< On one device, if `shortcut` has looked.
  bool seen_ = false;
  bool brief_ = false;
  bool wants_time_ = true;
};

} // namespace clcl::exec
