#pragma once

#include "exec/launch/loops.hpp"
#include "exec/launch/whole_run.hpp"

namespace clcl::exec {

/// Decides where one launch runs, runs it there, and records what happened.
class Launcher {
public:
  /// With `coarse`, the launch has claimed all of its arguments.
  Launcher(const BoundLaunch &launch, const Placement &placement, const Loops &loops, bool coarse);

  /// Has the launch run on this device, or on another if that refuses.
  void prefer(Device &device) { preferred_ = &device; }
  /// Whether `run` is worth the caller's time: it would neither wait for a device nor take long.
  bool is_quick() ENGINE_LOCKED;
  /// Runs the launch. If it throws, nothing has changed, or else all that it was to write is lost.
  void run(Turn &turn) ENGINE_LOCKED;

private:
  /// Sets `device_` or `chunks_`, unless a decision has to wait for a timing or a build.
  void choose() ENGINE_LOCKED;
  void choose_by(const plan::Schedule &schedule) ENGINE_LOCKED;
  void choose_automatically() ENGINE_LOCKED;
  void follow(plan::Decision decision) ENGINE_LOCKED;
  void carry_out(Turn &turn) ENGINE_LOCKED;

  bool usable(const Device &device) const { return kernel_.accepts(device, launch_.grid().local); }
  bool roomy(const Device &device) const ENGINE_LOCKED;
  bool all_roomy() const;
  Device &best_device() const;
  /// The usable devices that may get one of the chunks, the best first.
  std::vector<Device *> takers(std::span<const plan::Chunk> chunks) const;

  void stay(Turn &turn, Device &device) ENGINE_LOCKED;
  void share_out(Turn &turn) ENGINE_LOCKED;
  void split(Turn &turn, const SplitOptions &options) ENGINE_LOCKED;
  void run_in_rounds(Turn &turn, std::vector<plan::Chunk> chunks,
                     const std::vector<Device *> &devices) ENGINE_LOCKED;
  /// Runs groups that form a box on `first`, or else on the best other device that can.
  void run_anywhere(Turn &turn, Device &first, plan::GroupRange groups, bool all) ENGINE_LOCKED;
  void run_on(Turn &turn, Device &device, plan::GroupRange groups, bool all) ENGINE_LOCKED;
  /// Whether this launch is one of those that the report's times rest on.
  bool sampled() const ENGINE_LOCKED;
  void record(std::uint64_t moved) const;

  const BoundLaunch &launch_;
  Kernel &kernel_;
  Memories &memories_;
  const Placement &placement_;
  const Loops &loops_;
  bool coarse_;
  Device *preferred_ = nullptr;
  plan::Division division_;
  std::optional<Automatic> automatic_;
  std::optional<plan::Decision> decision_;
  bool laid_out_ = false; ///< Whether the choice follows the layout of a loop.

  // The choice: one device, or chunks for several.
  Device *device_ = nullptr;
  bool pinned_ = false;           ///< No other device may stand in.
  std::optional<WholeRun> whole_; ///< On `device_`, if `is_quick` has prepared it.
  std::vector<plan::Chunk> chunks_;
  SplitOptions options_;
  std::shared_ptr<const plan::Plan> plan_;
  std::string_view reason_; ///< For the report, if only one device ends up with work.

  std::array<std::uint64_t, plan::most_devices> groups_; ///< The work-groups run, by device.
  decltype(KernelRecord::strategies) strategies_;
};

} // namespace clcl::exec
