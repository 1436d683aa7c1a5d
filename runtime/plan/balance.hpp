// The `auto` schedule for a launch by itself: which devices it should use, and for how much of it.
#pragma once

#include "plan/loop.hpp"
#include "plan/tuning.hpp"

#include <limits>

namespace clcl::plan {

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
  /// The kernel's time so far in this process, whose exit a probe can hold up.
  double seconds_in_process = std::numeric_limits<double>::infinity();

  /// The device's time for the whole launch, if it or one of its kind has been timed.
  std::optional<double> seconds(std::size_t device, bool beside) const;
  /// `seconds` if known, or else the least time that the device's nominal speed makes plausible.
  double optimistic_seconds(std::size_t device) const;
};

struct Decision {
  Division division;
  /// In order, each with a device. One chunk means an ordinary whole launch.
  std::vector<Chunk> chunks;
  /// For `Dispenser`; empty if no device should take over another's chunks.
  std::vector<double> group_seconds;
  DeviceSet devices = 0;
  double seconds = 0;     ///< With its correction, and without the uploads that are free.
  double uncorrected = 0; ///< To compare with this launch's measured time; 0 if a guess.
  std::string why;
};

/// Decides for one kernel, and keeps its partition from launch to launch.
class Balancer {
public:
  Decision decide(const Situation &situation, PlanCache &plans);

private:
  std::vector<double> weights_; ///< Of the last split.
};

/// The part of the device that the launch's work-items can keep busy.
double occupancy(const Situation &situation, std::size_t device);

/// A time for the launch on the primary, from its size alone. It can be off by orders of magnitude.
double guess_seconds(const Situation &situation);

/// Whether some other device could make a launch that takes `seconds` on `device` noticeably
/// faster.
bool others_could_help(const Situation &situation, std::size_t device, double seconds);

/// The device's time for the whole launch as far as it is known. A GPU beside another that has been
/// timed is taken at its nominal speed, since a trial of a loop will soon tell.
std::optional<double> likely_seconds(const Situation &situation, std::size_t device, bool beside);

/// Sets the rates of a loop's site, of which `situation` is a launch, and calls it heavy if that
/// takes `least_seconds` on the primary.
void rate(Loop::Site &site, const Situation &situation,
          double least_seconds = tuning.least_seconds_in_loop);

/// How many work-groups to try on a device that has not been timed, if that is worth doing now for
/// a launch that takes `seconds` without it.
std::optional<std::uint64_t> groups_to_probe(const Situation &situation, std::size_t device,
                                             double seconds);

/// A kernel that cannot be split cannot be probed in part either. This says whether a device that
/// has not been timed looks fast enough, and the kernel has run long enough, to risk a real launch.
bool deserves_trial(const Situation &situation, std::size_t device);

} // namespace clcl::plan
