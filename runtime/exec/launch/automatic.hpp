#pragma once

#include "exec/launch/split_run.hpp"
#include "plan/appraisal.hpp"

namespace clcl::exec {

/// The `auto` schedule for one launch of a rewritten kernel: gathers what the planner needs to
/// decide, and feeds the measurements back. Needs the engine's mutex.
class Automatic {
public:
  Automatic(const BoundLaunch &launch, Device &lead);

  /// The device to run on at once, and why, if the launch is not worth a decision.
  std::optional<std::pair<Device *, const char *>> shortcut();
  /// Whether a decision should wait for the time of an earlier launch, which `decide` then does.
  bool awaits_timing() const;
  plan::Decision decide();
  /// Commits to a decision, and starts probes of devices that might improve on it.
  void begin(const plan::Decision &decision);

  /// Whether this launch should be timed if it runs whole, and what to do with the time.
  bool wants_time() const { return wants_time_; }
  bool brief() const { return brief_; }
  const Lesson &lesson() const { return learning_.lesson; }
  void starts_whole(const Device &device);
  void finished(const plan::Decision &decision, const SplitOutcome &outcome, Time duration) const;

  // For the job queue.
  /// Whether the launch has much to move, or `any`thing, to the lead, and whether it takes long
  /// there.
  bool lacks_data(bool any) const;
  bool lengthy() const;
  /// What the whole launch would be to each device. It starts probes as `begin` does.
  plan::Candidate as_candidate(std::span<const plan::Touch> touches,
                               const std::function<double()> &cpu_over_gpu);

private:
  void size_up();
  /// Notes where the data is and which devices are ready.
  void survey();
  /// Needs the store's mutex while it is in use.
  plan::Situation situation() const;
  std::uint64_t missing_bytes(const Device &device) const;

  const BoundLaunch &launch_;
  Engine &engine_;
  Learning &learning_;
  Device &lead_;
  plan::LaunchFacts facts_;
  std::shared_ptr<const plan::Machine> machine_;
  std::vector<plan::StorageState> storages_;
  plan::DeviceSet ready_ = 0;
  bool seen_ = false;
  bool brief_ = false;
  bool wants_time_ = true;
};

} // namespace clcl::exec
