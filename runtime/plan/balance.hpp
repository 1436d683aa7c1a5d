// The `auto` schedule: which devices a launch should use, and for how much of it.
#pragma once

#include "plan/forecast.hpp"
#include "plan/plan_cache.hpp"

namespace clcl::plan {

/// Streaming in smaller pieces than this costs more than overlapping saves.
constexpr std::uint64_t bytes_per_staged_piece = 24 << 20;
constexpr std::uint64_t bytes_per_direct_piece = 12 << 20;
constexpr std::uint64_t most_pieces = 64;
/// The time that a kernel has to take, or be guessed to, before another device compiles for it.
constexpr double least_seconds_to_compile = 0.02;

/// One launch as `auto` sees it. It refers to the caller's data.
struct Situation {
  const Machine &machine;
  const LaunchFacts &facts;
  std::span<const StorageState> storages;
  const Timings &timings;
  double units = 1; ///< Work-items times the work of each.
  /// The device that is used while nothing is known, and the others that could start now.
  std::size_t primary = 0;
  DeviceSet ready = 0;

  /// The device's time for the whole launch, if it or one of its kind has been timed.
  std::optional<double> seconds(std::size_t device, bool beside) const;
  /// The same, or else the least that its nominal speed makes plausible, given the primary's time.
  double optimistic_seconds(std::size_t device) const;
};

struct Decision {
  Division division;
  /// In order, each with a device. One chunk means an ordinary whole launch.
  std::vector<Chunk> chunks;
  /// For `Dispenser`; empty if no device should take over another's chunks.
  std::vector<double> group_seconds;
  DeviceSet devices = 0;
  double seconds = 0;     ///< With its correction and with moves amortised.
  double uncorrected = 0; ///< For this one launch, to hold the measurement against; 0 if a guess.
  std::string why;
};

/// Decides for one kernel, and keeps its partition from launch to launch.
class Balancer {
public:
  Decision decide(const Situation &situation, PlanCache &plans);

private:
  std::vector<double> weights_; ///< Of the last split.
  bool in_use_ = false;         ///< Whether that was the last launch.
  double regret_ = 0;           ///< The seconds that better partitions would lately have saved.
};

/// Below this, a launch whose data is in place is not worth a decision.
inline constexpr double least_seconds_to_balance = 150e-6;

/// The part of the device that the launch's work-items can keep busy.
double occupancy(const Situation &situation, std::size_t device);

/// A time for the launch on the primary, from its size alone. It can be off by orders of magnitude.
double guess_seconds(const Situation &situation);

/// Whether some other device could make a launch that takes `seconds` on `device` noticeably
/// faster.
bool others_could_help(const Situation &situation, std::size_t device, double seconds);

/// How many work-groups to try on a device that has not been timed, if that is worth doing now for
/// a launch that takes `seconds` without it.
std::optional<std::uint64_t> groups_to_probe(const Situation &situation, std::size_t device,
                                             double seconds);

/// A kernel that cannot be split cannot be probed in part either. This says whether a device that
/// has not been timed looks fast enough, and the kernel has run long enough, to risk a real launch.
bool deserves_trial(const Situation &situation, std::size_t device);

} // namespace clcl::plan
