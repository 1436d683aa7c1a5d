#include "timeline.hpp"

#include "model.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <sys/prctl.h>
#include <thread>
#include <utility>

namespace clcl::modelled {

struct Command {
  Engine *engine = nullptr;
  double duration = 0;
  double queued = 0;
  double ready = 0;            ///< Final once `blockers` is 0.
  double unhindered_end = 0;   ///< If no engine were busy and all gates open.
  std::optional<double> start; ///< Set once the simulation has passed `ready`.
  int blockers = 0;            ///< What it waits for that has no start yet.
  std::vector<CommandPtr> dependents;

  double end() const { return *start + duration; }
};

namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

/// A sleeping thread may wake this late, so it spends the rest of a pause yielding.
constexpr double wake_up_time = 70;
constexpr double gate_polling_period = 20;

struct Callback {
  CommandPtr command;
  std::function<void()> run;
};

struct Timeline {
  std::mutex mutex;                            ///< Also guards every command, engine and stream.
  std::multimap<double, CommandPtr> unblocked; ///< By the time when they are ready.
  int closed_gates = 0;
  std::multimap<double, Callback> callbacks; ///< By the earliest time when they can be due.
  std::condition_variable callback_added;

  /// Gives a start to every command that is ready by `time`. No later call can get ahead of those.
  void advance(double time) {
    while (!unblocked.empty() && unblocked.begin()->first <= time) {
      const CommandPtr command = std::move(unblocked.extract(unblocked.begin()).mapped());
      Engine *const engine = command->engine;
      command->start = std::max(command->ready, engine != nullptr ? engine->free_at : 0);
      if (engine != nullptr) engine->free_at = command->end();
      for (CommandPtr &next : std::exchange(command->dependents, {})) {
        next->ready = std::max(next->ready, command->end());
        if (--next->blockers == 0) unblocked.emplace(next->ready, next);
      }
    }
  }

  /// The command's end if it has a start, or else a time at which to ask again.
  double earliest_end(const Command &command) {
    const double time = now();
    advance(time);
    if (command.start) return command.end();
    const double ready = closed_gates > 0 ? time + gate_polling_period : unblocked.begin()->first;
    return std::max(command.unhindered_end, ready + command.duration);
  }
};

// Never destroyed, since programs release objects from their static destructors.
Timeline &timeline = *new Timeline;

void sharpen_timers() {
  [[maybe_unused]] thread_local const int status = prctl(PR_SET_TIMERSLACK, 1);
}

[[noreturn]] void serve_callbacks() {
  sharpen_timers();
  auto &callbacks = timeline.callbacks;
  for (std::unique_lock lock(timeline.mutex);;) {
    timeline.callback_added.wait(lock, [&] { return !callbacks.empty(); });
    if (const double left = callbacks.begin()->first - now(); left > 0) {
      timeline.callback_added.wait_for(lock, Microseconds(left));
      continue;
    }
    Callback next = std::move(callbacks.extract(callbacks.begin()).mapped());
    const double due = timeline.earliest_end(*next.command) + callback_latency;
    if (!next.command->start || due > now()) {
      callbacks.emplace(due, std::move(next));
      continue;
    }
    lock.unlock();
    next.run();
    lock.lock();
  }
}

} // namespace

double now() { return Microseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void pause_until(double time) {
  sharpen_timers();
  std::this_thread::sleep_for(Microseconds(time - wake_up_time - now()));
  while (now() < time) std::this_thread::yield();
}

CommandPtr submit(Stream &stream, Engine *engine, double duration, std::vector<CommandPtr> waits) {
  const double queued = now();
  auto command = std::make_shared<Command>(Command{engine, duration, queued});
  while (now() < queued + enqueue_time) continue;

  const std::lock_guard lock(timeline.mutex);
  const double time = now();
  timeline.advance(time);
  if (stream.last) waits.push_back(stream.last);
  double unhindered_start = command->ready = time + dispatch_latency;
  for (const CommandPtr &earlier : waits) {
    if (earlier->start) {
      command->ready = std::max(command->ready, earlier->end());
    } else {
      unhindered_start = std::max(unhindered_start, earlier->unhindered_end);
      earlier->dependents.push_back(command);
      ++command->blockers;
    }
  }
  command->unhindered_end = std::max(unhindered_start, command->ready) + duration;
  if (command->blockers == 0) timeline.unblocked.emplace(command->ready, command);
  stream.last = command;
  return command;
}

CommandPtr make_gate() {
  const std::lock_guard lock(timeline.mutex);
  ++timeline.closed_gates;
  return std::make_shared<Command>(Command{.queued = now()});
}

void open_gate(const CommandPtr &gate) {
  const std::lock_guard lock(timeline.mutex);
  --timeline.closed_gates;
  gate->ready = now() + user_event_latency;
  timeline.unblocked.emplace(gate->ready, gate);
}

std::optional<Times> times_of(const Command &command) {
  const std::lock_guard lock(timeline.mutex);
  const double time = now();
  timeline.advance(time);
  if (!command.start || command.end() > time) return std::nullopt;
  return Times{command.queued, *command.start, command.end()};
}

void wait_for(const Command &command) {
  for (bool certain = false; !certain;) {
    std::unique_lock lock(timeline.mutex);
    const double end = timeline.earliest_end(command);
    certain = command.start.has_value();
    lock.unlock();
    pause_until(end);
  }
}

void drain(const Stream &stream) {
  std::unique_lock lock(timeline.mutex);
  const CommandPtr last = stream.last;
  lock.unlock();
  if (last) wait_for(*last);
}

void call_after(CommandPtr command, std::function<void()> callback) {
  static std::once_flag started;
  std::call_once(started, [] { std::thread(serve_callbacks).detach(); });
  const std::lock_guard lock(timeline.mutex);
  const double due = timeline.earliest_end(*command) + callback_latency;
  timeline.callbacks.emplace(due, Callback{std::move(command), std::move(callback)});
  timeline.callback_added.notify_one();
}

} // namespace clcl::modelled
