#pragma once

#include "spread/loop.hpp"

#include <list>

namespace clcl::spread {

/// Feeds the chunks of loops to the job queue, a chunk a device at a time, and each once the chunks
/// of earlier loops that it depends on are done. The queue would order them too, but it holds too
/// few jobs for a later loop's first chunk to get past an earlier loop's thousands. Thread-safe.
class Pipeline {
public:
  explicit Pipeline(std::size_t devices) : feeders_(devices) {}

  /// Starts a loop that has been mapped. The result is ready, or has a `Fault`, when it is over.
  std::shared_future<void> add(std::shared_ptr<Loop> loop);

private:
  /// Finds the chunks whose span in an array can overlap a given one.
  struct Index {
    std::vector<std::uint64_t> highest_end;  ///< Of the chunks up to each.
    std::vector<std::uint64_t> lowest_begin; ///< Of the chunks from each on.
  };
  struct Flight {
    Flight(std::shared_ptr<Loop> started, std::size_t devices);
    /// Whether a chunk that is not done has to come before such a use of `span`.
    bool holds_up(Span span, bool writes) const;

    std::shared_ptr<Loop> loop;
    std::vector<Index> indices; ///< By array.
    /// The chunks that have not started: by device, and last those for any.
    std::vector<std::deque<std::size_t>> queues;
    std::vector<bool> done;
    std::size_t first_undone = 0;
    std::promise<void> over;
  };
  using Flights = std::list<Flight>;
  struct Task {
    Flights::iterator flight;
    std::size_t chunk;
  };
  struct Feeder {
    bool busy = false;
    exec::Worker worker;
  };

  // These need the mutex.
  bool ready(Flights::iterator flight, std::size_t chunk);
  std::optional<Task> take(std::size_t device);
  void wake_idle();

  void feed(std::size_t device, Task first);

  std::mutex mutex_;
  /// The first one. No chunk starts after it, since its input may be wrong and the program will
  /// end.
  std::exception_ptr failure_;
  Flights flights_; ///< In the order of the program.
  std::vector<Feeder> feeders_;
};

} // namespace clcl::spread
