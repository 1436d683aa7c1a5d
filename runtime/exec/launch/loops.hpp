#pragma once

#include "exec/launch/automatic.hpp"
#include "plan/loop_trials.hpp"

namespace clcl::exec {

/// `auto` for the loops of a program. Once other devices could help with a launch, it goes round:
/// record two periods, measure some more, and have `plan::LoopTrials` review the layout. Each phase
/// ends with idle devices, so that the host's clock can time it. It needs the engine's mutex.
class Loops {
public:
  explicit Loops(Memories &memories) : memories_(memories) {}

  /// Whether `auto` chooses among devices with separate memories for this launch, whose data
  /// may stay on them.
  static bool concerns(const BoundLaunch &launch, const Placement &placement) ENGINE_LOCKED;
  /// Counts a launch as it is asked for, and says whether it is one of many in a row that update a
  /// storage, on a machine with several GPUs. Such launches keep the order of their queue and are
  /// no jobs, since a loop cannot be seen or timed while one of its chains races ahead of another.
  static bool continues_chain(const BoundLaunch &launch) ENGINE_LOCKED;

  /// Whether a launch that comes now ends a phase, and has to wait for the devices in `enter`.
  bool ends_phase() ENGINE_LOCKED;
  /// Call it in the turn of a launch that it `concerns`. Returns whether what `decide` or `records`
  /// say may have changed.
  bool enter(const BoundLaunch &launch, Turn &turn) ENGINE_LOCKED;
  /// Whether a routine launch of the kernel can do without `enter`.
  bool lets_pass(Kernel &kernel) ENGINE_LOCKED;
  /// Counts a routine launch that `lets_pass` has allowed, in place of `enter`.
  void pass(Kernel &kernel) ENGINE_LOCKED;
  /// Notes the commands that a launch has left running, after `enter` or `pass`.
  void leave(const Fence &fence) ENGINE_LOCKED;

  /// Whether the layout has a place for the launch.
  bool places(const BoundLaunch &launch) const ENGINE_LOCKED;
  /// Where the layout puts the launch, if it has a place for it and the devices can take it.
  std::optional<plan::Decision> decide(const BoundLaunch &launch) const ENGINE_LOCKED;
  /// Whether all launches should be timed.
  bool records() const ENGINE_LOCKED { return phase_ == Phase::Recording; }

private:
  enum class Phase : std::uint8_t { Idle, Recording, Measuring };
  struct Site {
    std::weak_ptr<Kernel> kernel;
    TimingSampler sampler;
    plan::Grid grid;
    double weight = 0; ///< As in `plan::Loop::Site`.
  };

  plan::LoopTrials::Stretch stretch() const ENGINE_LOCKED {
    return {seconds(now() - start_), work_};
  }
  void begin(Phase phase) ENGINE_LOCKED;
  /// Counts a launch towards the idle phase, and returns whether that goes on.
  bool pauses(Kernel &kernel) ENGINE_LOCKED;
  /// Starts to record if the program is in a loop.
  void look() ENGINE_LOCKED;
  /// Gives the recorded sites their rates, and says which devices can take all of them.
  plan::LoopTrials::Devices survey(plan::DeviceSet wanted = 0) ENGINE_LOCKED;
  void end_recording() ENGINE_LOCKED;
  void end_measuring() ENGINE_LOCKED;
  void give_up() ENGINE_LOCKED;

  Memories &memories_;
  plan::LoopTrials trials_ ENGINE_DATA;
  plan::Loop loop_ ENGINE_DATA;
  std::map<std::uint64_t, Site> sites_ ENGINE_DATA; ///< Those of the latest recordings.
  /// The loop's name in the store that keeps its history.
  std::uint64_t key_ ENGINE_DATA = 0;
  std::shared_ptr<TimingStore> store_ ENGINE_DATA;

  Phase phase_ ENGINE_DATA = Phase::Idle;
  bool ending_ ENGINE_DATA = false;
  Time start_ ENGINE_DATA = 0;
  std::uint64_t first_ ENGINE_DATA = 0; ///< The journal's count at the start of the phase.
  double work_ ENGINE_DATA = 0;
  double length_ ENGINE_DATA = 0;     ///< How long measuring is to last.
  double pause_ ENGINE_DATA = 0;      ///< How long idling is to last at least.
  double next_pause_ ENGINE_DATA = 0; ///< It grows while looking for a loop leads nowhere.
  plan::LoopTrials::Stretch warming_ ENGINE_DATA; ///< The first period of a recording.
  plan::LoopTrials::Stretch recorded_ ENGINE_DATA;
  Fence running_ ENGINE_DATA;
};

} // namespace clcl::exec
