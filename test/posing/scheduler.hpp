// When commands run: late, in a random order across queues, and never before they are flushed.
#pragma once

#include "objects.hpp"

#include <array>
#include <deque>
#include <functional>
#include <random>
#include <vector>

namespace clcl::posing {

using Nanoseconds = std::int64_t;
struct Event;

/// An in-order queue. The scheduler's mutex guards all that changes.
struct Queue : Object {
  using Handle = cl_command_queue;
  static constexpr cl_int bad_handle = CL_INVALID_COMMAND_QUEUE;
  cl_command_queue_properties properties = 0;
  Nanoseconds longest_delay = 1000 * setting("POSING_DELAY_US", 1000);
  Nanoseconds launch_time = 1000 * setting("POSING_LAUNCH_US", 5);
  Nanoseconds group_time = setting("POSING_GROUP_NS", 0);
  Nanoseconds whole_time = 1000 * setting("POSING_WHOLE_US", 0);

  std::minstd_rand random;
  std::deque<std::shared_ptr<Event>> commands; ///< Those that have not ended.
  /// Commands are numbered from 1. These are the last that were enqueued, flushed and waited for.
  std::uint64_t enqueued = 0, flushed = 0, awaited = 0;
  cl_int failure = CL_SUCCESS; ///< Of a command, until `finish` has told of it.
};

struct Callback {
  cl_int status; ///< It is due once its event has come this far.
  std::function<void(cl_int status)> call;
};

/// A command, or a user event if it has no queue. The scheduler's mutex guards all that changes.
struct Event : Object {
  using Handle = cl_event;
  static constexpr cl_int bad_handle = CL_INVALID_EVENT;
  cl_command_type type = CL_COMMAND_USER;
  std::shared_ptr<Queue> queue;
  std::vector<std::shared_ptr<Event>> wait_list;
  /// Has all of the command's effect at once, and owns the objects that it uses. It may throw.
  std::function<void()> work;
  Nanoseconds duration = 0;

  std::uint64_t number = 0;
  cl_int status = CL_SUBMITTED;
  cl_int outcome = CL_SUCCESS;
  Nanoseconds delay = 0;
  bool stubborn = false; ///< It keeps its delay even if the host waits for it.
  bool works_at_start = false;
  Nanoseconds queued = 0, submitted = 0, started = 0, ended = 0;
  std::vector<Callback> callbacks;
};

/// All of these are thread-safe.
namespace scheduler {

void add_queue(Queue &queue);
void enqueue(const std::shared_ptr<Event> &command);
void flush(Queue &queue);
/// Flushes the event's own queue and no other. Returns the event's last status.
cl_int wait(Event &event);
/// Waits for the commands so far. Returns the status of one that failed since the last call.
cl_int finish(Queue &queue);
cl_int status_of(const Event &event);
/// Returns false if it had ended before.
bool end_user_event(Event &event, cl_int status);
/// The callback runs late too, on the thread that runs the commands.
void add_callback(Event &event, Callback callback);

} // namespace scheduler

/// The last three arguments of every `clEnqueue...`.
struct Ordering {
  cl_uint count;
  const cl_event *wait_list;
  cl_event *event;
};

/// The time that a command other than a launch takes.
constexpr Nanoseconds transfer_time = 2000;

/// Checks the wait list and enqueues a command.
void submit(const std::shared_ptr<Queue> &queue, cl_command_type type, const Ordering &ordering,
            std::function<void()> work, bool blocking = false,
            Nanoseconds duration = transfer_time);

/// Runs a command of the real driver to its end.
template <auto Slot, class... Arguments> void run_real(Arguments... arguments) {
  const Real real;
  check((real->cl.*Slot)(real->queue, arguments..., 0, nullptr, nullptr));
  check(real->cl.clFinish(real->queue));
}

} // namespace clcl::posing
