// The runtime's threads, and what happens to them when the process exits.
#pragma once

#include "exec/system/lifecycle.hpp"
#include "exec/system/mutex.hpp"

#include <cstdint>
#include <deque>
#include <functional>
#include <thread>

namespace clcl::exec {

/// Nanoseconds on the host's monotonic clock, the one clock of all reports and traces.
using Time = std::int64_t;
Time now();
constexpr double seconds(Time duration) { return double(duration) * 1e-9; }

/// The number of cores that this process may use.
unsigned host_cores();

/// What the process does about a task when it exits.
enum class AtExit : std::uint8_t { Drain, Abandon };

/// Starts `task`, which must not throw, at once on a thread of the process's one pool. The pool
/// grows when all its threads are busy, so a task may wait for anything. Its threads leave signals
/// to the program's, except for the faults of their own instructions, and have stacks as large as
/// the main thread's, up to 1 GiB. Throws `std::system_error` if the system has no thread to spare.
void spawn(std::function<void()> task, AtExit at_exit = AtExit::Drain);

/// Starts tasks in order on the pool, at most `width` at a time. Tasks must not throw.
class Strand {
public:
  explicit Strand(unsigned width = 1);
  /// Waits for the tasks, unless the caller is one of them.
  ~Strand() { drain(); }
  Strand(const Strand &) = delete;
  Strand &operator=(const Strand &) = delete;

  /// Throws, and drops the task, if no thread can start or the strand was left behind by a fork.
  void post(std::function<void()> task);
  /// Returns when no task is waiting or running, or at once if the caller is one of them.
  void drain();
  /// Whether the caller is one of its tasks.
  bool is_current() const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls `body(0)` to `body(count - 1)` on the calling thread and up to `threads - 1` shared
/// ones, and rethrows the first exception. Several threads may call it at once.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)> &body);

/// Runs `action` when the process exits, after the pool has drained and before the drivers'
/// own destructors. The pool's threads stay alive, since programs use OpenCL in static destructors.
/// It is a step in the sense of `run_exit_step`.
void at_exit(std::function<void()> action);

/// Holds up the exit of the process while a thread of the program is in work that leaves files
/// behind or uses a driver's compiler. One that is made too late for that first gives the process
/// some time to end.
class ExitDelay {
public:
  ExitDelay();
  ~ExitDelay();
  ExitDelay(const ExitDelay &) = delete;
  ExitDelay &operator=(const ExitDelay &) = delete;
};

/// Whether the process has begun to exit. Optional background work should then be skipped.
bool exiting();
/// Whether the process began to exit inside a call to clcl, whose commands may then never end.
bool exit_interrupted_a_call();

} // namespace clcl::exec
