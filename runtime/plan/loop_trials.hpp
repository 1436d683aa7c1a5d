// Chooses a loop's layout by the times that are measured.
#pragma once

#include "plan/loop.hpp"

#include <cmath>

namespace clcl::plan {

/// What the layouts of one loop have taken, in all runs of its program.
struct LoopHistory {
  struct Outcome {
    Layout layout;
    /// As `Loop::Candidate::cost`, in its last two measurements. Noise can only inflate one.
    double latest = INFINITY, earlier = INFINITY;
    double at = 0; ///< The loop's `seconds` at the latest measurement.

    double cost() const { return std::min(latest, earlier); }
  };
  std::vector<Outcome> outcomes;
  std::map<std::uint64_t, double> weights = {}; ///< The weight of each heavy site.
  double seconds = 0;                           ///< How long the loop has run, in all processes.
  double longest_run = 0;                       ///< The longest that it has run in one process.

  /// Whether the site is a heavy one of the loop, and that has been fastest on the device alone.
  bool keeps(std::uint64_t site, std::size_t device) const;
};

/// Chooses a layout for one loop, measurement by measurement. The forecasts only say what is worth
/// a trial, and trials may lose a bounded share of the time.
class LoopTrials {
public:
  struct Devices {
    std::size_t primary = 0;
    DeviceSet available = 0; ///< The devices that work, and that no other process keeps busy.
    DeviceSet ready = 0;     ///< The devices that have built the kernels, and have known links.
  };
  /// Time by the clock, and the work that was done in it.
  struct Stretch {
    double seconds = 0;
    double work = 0;
  };
  struct Advice {
    double seconds = 0;   ///< How long the next measurement should be.
    DeviceSet wanted = 0; ///< The devices that should get ready.
    bool settled = false; ///< Whether no promising layout is waiting for a trial.
  };

  const Layout &layout() const { return layout_; }
  /// The reason for the current layout, in words for the user.
  const std::string &why() const { return why_; }
  bool on_trial() const { return trial_.has_value(); }
  /// Whether a trial that has lasted `so_far` has lost too much to go on.
  bool hopeless(Stretch so_far) const;
  /// The time that the next measurement is expected to need for this much work.
  double expected_seconds(double work) const { return expected_ * work; }

  /// Takes the time of recording `loop` under the layout and of the measurement after that, and may
  /// change the layout.
  Advice review(Loop &loop, const Machine &machine, const Devices &devices, LoopHistory &history,
                Stretch recorded, Stretch measured);
  /// Ends a trial that could not be measured, as lost.
  void give_up(LoopHistory &history, Stretch so_far);
  /// Lets each launch decide again, since the program has gone on to another loop.
  void reset();

private:
  struct Trial {
    LoopHistory::Outcome rival; ///< The layout that it has replaced.
    double move = 0;
    double allowance = 0; ///< The most that it may lose.
    double lost = 0;
    bool last_chance = false; ///< Whether its next measurement decides.
  };

  LoopHistory::Outcome &note(LoopHistory &history, double seconds, double cost);
  void adopt(const Layout &layout, double cost, std::string why);
  /// Starts the most promising trial that is affordable. If none is yet, shortens `advice`.
  bool challenge(Loop &loop, const Machine &machine, const Devices &devices,
                 const LoopHistory &history, const LoopHistory::Outcome &best, Advice &advice);

  Layout layout_;
  std::string why_;
  double expected_ = 1;
  std::optional<Trial> trial_;
  double length_ = 0;  ///< Of the last measurement.
  double in_loop_ = 0; ///< The seconds that this process has spent in this loop.
  double elapsed_ = 0; ///< The seconds that this process has spent in all loops.
  double lost_ = 0;    ///< The seconds that trials have lost.
};

} // namespace clcl::plan
