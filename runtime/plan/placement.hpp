// Which of several independent launches starts next, and where.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace clcl::plan {

/// What a job would be to one device.
struct Demand {
  /// From now until its results are where they are wanted, on an idle device. Infinite if the
  /// device cannot take it, or nothing is known.
  double seconds;
  /// The part of the device that it occupies meanwhile.
  double load = 1;
  bool uploads = false; ///< Whether it has much to send there first.
};

/// A job that could start now.
struct Candidate {
  std::vector<Demand> demands; ///< By device.
  /// Whether a split over several devices would be much faster than any one.
  bool gains_from_split = false;
  /// How many younger jobs have started before it.
  unsigned overtaken = 0;
};

/// What a device is doing.
struct Station {
  /// Whether it takes jobs from the GPU's end of the queue.
  bool primary = false;
  unsigned queues = 1;
  unsigned running = 0;
  unsigned uploading = 0;
  double load = 0;
  double backlog = 0; ///< The running jobs' remaining seconds, each times its load.
};

struct Placement {
  std::size_t job = 0;
  /// Where the job starts. Without a device, it has the machine to itself and may be split.
  std::optional<std::size_t> device;
};

/// The next job to start, if any should now. `waiting` is in order of arrival. With no device at
/// work, there always is one.
///
/// Jobs form a double-ended queue. Those that a primary device does best lie at its end, shortest
/// first; the others lie at the other end, shortest first. Each device takes from its own end, and
/// passes over a job that another device would finish sooner in spite of its backlog.
std::optional<Placement> place(std::span<const Candidate *const> waiting,
                               std::span<const Station> stations);

} // namespace clcl::plan
