// The runtime's threads, and what happens to them when the process exits.
#pragma once

#include "exec/system/lifecycle.hpp"

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace clcl::exec {

/// Nanoseconds on the host's monotonic clock, the one clock of all reports and traces.
using Time = std::int64_t;
Time now();
constexpr double seconds(Time duration) { return double(duration) * 1e-9; }

/// The number of cores that this process may use.
unsigned host_cores();

/// Keeps trying for a while before it sleeps. Sleepers are woken one after another, and each wake
/// takes longer than a job holds the engine's mutex.
void lock_eagerly(std::unique_lock<std::mutex> &lock);

/// Starts a detached thread that leaves signals to the program's threads, except for the faults of
/// its own instructions. Its stack is as large as the main thread's, up to 1 GiB. Throws
/// `std::system_error` if the system has no thread to spare.
void start_thread(std::function<void()> body);

/// A thread that runs tasks in order. It starts with the first task. Tasks must not throw.
class Worker {
public:
  /// What the process does about its tasks when it exits.
  enum class AtExit : std::uint8_t { Drain, Abandon };

  explicit Worker(AtExit at_exit);
  Worker() : Worker(AtExit::Drain) {}
  /// Lets the tasks finish. A task may destroy its own worker.
  ~Worker();
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;

  /// Throws, and drops the task, if the thread cannot start or was left behind by a fork.
  void post(std::function<void()> task);
  /// Returns when no task is waiting or running.
  void drain();
  /// Whether the caller is one of its tasks.
  bool is_current() const;

  struct State;

private:
  std::shared_ptr<State> state_;
};

/// Calls `body(0)` to `body(count - 1)` on the calling thread and up to `threads - 1` shared
/// ones, and rethrows the first exception. Several threads may call it at once.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)> &body);

/// Runs `action` when the process exits, after all workers have drained and before the drivers'
/// own destructors. The workers stay alive, since programs use OpenCL in static destructors.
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
/// Whether it did so inside a call to clcl, whose commands may therefore never end.
bool exit_interrupted_a_call();

} // namespace clcl::exec
