// The thresholds and assumed costs behind `auto` and specialising. Times are in seconds.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clcl::plan {

struct Tuning {
  // One launch.

  /// A split has to beat the best device by this much, and a new partition the old one, since
  /// forecasts are no more exact.
  double least_gain = 0.05;
  /// Below this, a launch whose data is in place takes less than deciding and splitting would.
  double least_seconds_to_balance = 150e-6;
  /// Fewer missing bytes than this move faster than a decision is made.
  std::uint64_t negligible_bytes = 256 << 10;
  /// After a decision for one device, this much work is done before the next, to keep its cost
  /// small.
  double seconds_between_decisions = 5e-3;
  /// The time that a kernel has to take, or be guessed to, before another device compiles for it.
  double least_seconds_to_compile = 0.02;
  /// A launch this long gains from another device even if that has to load its build first.
  double least_seconds_to_await_builds = 0.2;
  /// A guess can be thirty times too low, so the time of a launch guessed at this is waited for.
  double least_guess_to_await_timing = 5e-6;
  /// Where the primary would keep the caller anyway, handing a shorter split to another thread
  /// costs more than the caller gains.
  double least_seconds_to_defer = 2e-3;
  /// Streaming in smaller pieces than these costs more than overlapping saves.
  std::uint64_t bytes_per_staged_piece = 24 << 20, bytes_per_direct_piece = 8 << 20;
  /// More pieces for each device than this even out the work no better.
  std::uint64_t most_pieces = 64;
  /// With this many threads for a device, one piece's staged transfers overlap another's kernel.
  std::size_t overlapping_threads = 3;
  /// Where devices may take over each other's pieces, a device enqueues only so many ahead.
  std::size_t most_pieces_ahead = 4;
  /// Rows of fewer bytes than this move faster with their gaps than without.
  std::uint64_t shortest_useful_row = 256;
  /// A launch may be this much larger than one that was found to be brief, and still need no plan.
  double most_growth = 2;
  /// Estimating a launch's work can take as long as four launches. Once a kernel has had this many
  /// sizes, they are taken to drift, and only a sample of the new ones is estimated.
  std::size_t most_known_sizes = 64, launches_between_estimates = 16;

  /// With this many commands pending, a brief launch keeps its caller. One that ran further ahead
  /// would keep all its launches on the slower, deferred path.
  std::size_t most_live_if_brief = 1024;

  /// The share of the time of the launches that use one version of a buffer of indices which may go
  /// into reading it, and what fetching it from a device takes besides its bytes.
  double table_budget = 0.05, table_fetch_seconds = 30e-6;
  /// A larger buffer of indices is never read, since clcl keeps a copy of each that it reads.
  std::uint64_t largest_table = 1 << 30;

  // Devices that have not been timed.

  /// Below this many bytes a second from pinned memory, a GPU's slot slows even ordinary transfers.
  /// No slot of 16 lanes has been this slow since PCIe 3.
  double slow_slot_rate = 8e9;
  /// How much faster than its nominal speed a device may turn out to be, and how much slower.
  double most_optimism = 4, most_pessimism = 64;
  /// A probe of a few groups is up to this much slower than the real launch.
  double probe_optimism = 2.5;
  /// A kernel has to have run this long to repay the build that a probe needs.
  double least_seconds_to_probe = 0.01;
  /// In a probe this long, the device's fixed costs no longer show.
  double enough_seconds_of_probe = 2e-3;
  /// The share of a kernel's time so far that may go into copying data for a probe.
  double probe_budget = 0.05;
  /// A kernel that cannot split risks a whole launch elsewhere after this many, a small loss by
  /// then.
  double launches_before_trial = 32;
  /// What speaks against a device may be one busy moment, so it is forgotten after so many
  /// decisions.
  std::uint64_t decisions_before_first_retry = 8, decisions_between_retries = 32;

  // The host's costs, as measured on a Xeon with an H100.

  /// Waking another device's thread, and being woken by it.
  double hand_over_seconds = 60e-6;
  /// Enqueueing one command.
  double call_seconds = 6e-6;
  /// Bytes a second for comparing or folding one device's copy, and that one core stages.
  double merge_rate = 3e9, copy_rate = 2.5e9;
  /// What streaming leaves of the shorter stages: the first piece's upload, the last one's
  /// download, and their competition for the host's memory.
  double unhidden = 0.4;
  /// A share's edges are at most one part in so many at each end. Longer ones leave too little to
  /// hide the exchange behind.
  std::uint64_t edge_parts = 4;

  // Jobs.

  /// A device takes jobs up to this multiple of what fills it, so that one job's transfers overlap
  /// another's kernel. A job of a slight load slips in beside any others.
  double most_load = 2.5, slight_load = 0.25;
  /// Further uploads would only slow so many down, and it is better to send the short ones first.
  unsigned most_uploading = 2;
  /// A smaller upload is over too soon to hold up another.
  std::uint64_t least_bytes_of_large_upload = 1 << 20;
  /// A job that this many younger ones have overtaken is the next to start, so that none starves.
  unsigned most_overtakes = 128;
  /// A CPU that the model puts further behind than this is not worth a probe.
  double most_promising_ratio = 8;
  /// A CPU device shares its cores with the threads that feed the GPU, which slows it this much.
  double crowding = 2;
  /// Independent launches come in bursts, so this many after one are made jobs on an idle device.
  unsigned launches_expected_in_company = 3;
  /// Each waiting job that is considered as a partner for fusing costs a query of the model.
  std::size_t most_partners = 8;
  /// A build takes a thousand times longer than one fused launch saves, and disturbs the driver.
  unsigned sightings_before_fusing = 64;

  // Loops.

  /// A shorter launch is not worth splitting even in a loop: enqueueing its pieces takes half as
  /// long.
  double least_seconds_in_loop = 50e-6;
  /// A loop with no such launch may still gain from a faster GPU, unless enqueueing is most of what
  /// its launches take.
  double least_seconds_to_move = 16e-6;
  /// Launches are taken to be part of a loop once so many in a row have updated a buffer.
  unsigned shortest_chain = 3;
  /// The share of the time so far that may be lost in trials. With the time that planning takes, a
  /// first run thus stays within a tenth of the plain program's.
  double trial_budget = 0.04;
  /// Until a trial has lost, this share of what it is forecast to have saved is added to that.
  double trust_in_forecasts = 0.25;
  /// A trial may lose this much before it is broken off, since a busy moment can cost as much.
  double least_allowance = 0.02;
  /// The primary alone is measured unless it is forecast to take this many times as long.
  double doubt_of_plain = 1.25;
  /// So many GPUs get a trial only to time them. If they are no faster, the primary is no laggard.
  int most_explored_gpus = 2;
  /// Such a trial is short, but a single period may be mostly the wait for its first launch.
  double shortest_exploration = 0.5e-3;
  /// A layout has to measure or be forecast this much better than another, which is above the
  /// noise.
  double least_loop_gain = 0.03;
  /// A measurement begins and ends with idle devices, which costs under 1% of one this long.
  double shortest_measurement = 6e-3;
  /// Measurements grow to this length, so that a change in the program or the machine is noticed.
  double longest_measurement = 1;
  /// Each measurement that changes nothing is this much longer than the last, and a layout that
  /// lost is tried again once the loop has run this much longer.
  double backoff = 4;
  /// Once a loop is settled, a review takes at most this share of the measurement after it.
  double review_budget = 0.015;
  /// Pricing layouts takes 0.1 ms for each recorded command, so the loop first runs this long for
  /// each.
  double seconds_per_recorded_command = 2e-3;
  /// The most commands that are played to improve on the first choice of divisions.
  std::uint64_t most_played_commands = 600;

  // Variants of kernels.

  /// No driver compiles faster. A build that seemed to had been cached by the driver.
  double least_build_seconds = 0.1;
  /// The part of a launch's measured time that no variant can shorten.
  double launch_seconds = 8e-6;
  /// A kernel earns a variant by running this many times as long as a build takes: if it runs as
  /// long again, a gain of a quarter repays that. A CPU needs twice as much, since it compiles on
  /// the cores that compute, and again at the first launch.
  double builds_to_earn_variant = 4;
  /// A program that is run again is expected to be run often, so then this is enough for each run,
  /// or twice this on a CPU.
  double builds_to_earn_variant_later = 0.25;
  /// On a GPU, a kernel that accumulates in memory tends to gain severalfold, and a cached variant
  /// loads beside the program. So this time in each run is enough, unless builds are longer than
  /// an exit may be held up.
  double least_seconds_if_promising = 50e-6, longest_build_if_promising = 2;
  /// For each kind of device. Each one costs a comparison in every launch.
  std::size_t most_variants = 4;
  /// After so many launches without a variant, a kernel's facts are only sampled. The skipped
  /// launches and the sampled one make a prime number, so that the samples go round a loop.
  std::uint64_t picks_before_sampling = 64;
  int skips_between_samples = 16;
  /// Fewer launches than this say too little about a kernel's facts for any to be forgotten.
  std::uint64_t least_launches_to_forget = 8;
  /// The timings of a variant and of the general kernel whose medians are compared.
  std::size_t variant_samples = 5;
  /// A variant has to be this much faster, which is above the noise. One that is this much slower
  /// in every timing is dropped early.
  double least_variant_gain = 0.03, clear_variant_loss = 0.2;
  /// A CPU's timings are noisier, and in every run it loads the variant on the cores that compute.
  double least_variant_gain_on_cpu = 0.2;
  /// Groups of this many work-items can fill a GPU's compute unit, which holds only 16 to 32
  /// groups.
  std::uint64_t filling_group_size = 128;
};

inline constexpr Tuning tuning;

} // namespace clcl::plan
