#pragma once

#include "icd/event.hpp"

#include <list>

namespace clcl::icd {

/// The three parameters that end every enqueue call.
struct Events {
  cl_uint count;
  const cl_event *wait_list;
  cl_event *result;
};

/// On which thread a command that is ready runs.
enum class Pace : std::uint8_t {
  Quick,    ///< The caller's, unless the work declines.
  Slow,     ///< The queue's own.
  Blocking, ///< The caller's, which then waits until it is complete.
};

struct Request {
  cl_command_type type;
  std::string_view name; ///< For the trace.
  Pace pace;
  Events events;
};

/// Resolves dependencies and hands commands to the engine. Drivers never see a wait list or a user
/// event, on which some deadlock.
class Queue : public Counted<Queue, _cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
public:
  Queue(std::shared_ptr<Context> owner, Device &target, cl_command_queue_properties bits,
        std::vector<cl_queue_properties> given);

  bool profiling() const { return (flags & CL_QUEUE_PROFILING_ENABLE) != 0; }
  /// Whether all its commands are known to be complete.
  bool idle();

  template <class Function> void enqueue(const Request &request, Function work) {
    // The short path: nothing to wait for and nobody to tell.
    const Events &events = request.events;
    if (request.pace != Pace::Slow && events.count == 0 && events.wait_list == nullptr &&
        events.result == nullptr && unissued_count_ == 0 && unreported_ == CL_SUCCESS &&
        !context->engine->recorder().tracing()) {
      exec::Command command{.device = member, .may_decline = request.pace == Pace::Quick};
      work(command);
      if (!command.declined) return issued_unobserved(command.fence, request.pace);
      return enqueue_event({request.type, request.name, Pace::Slow, events}, std::move(work));
    }
    enqueue_event(request, std::move(work));
  }

  /// Waits until the queue's thread has issued the commands so far, unless they may be waiting for
  /// the caller: it is that thread, or a user event is open.
  void catch_up();
  /// Throws the failure of a command that had no call left to report it.
  void finish();
  /// Completes `event` and the commands before it if the devices have finished them.
  void poll(Event &event);

  // These need the context's mutex; those that take the lock release it while they wait.

  /// Has the queue's thread issue a command that is ready.
  void dispatch(std::shared_ptr<Event> event);
  /// Has another thread wait for an issued command and call its callbacks.
  void watch(std::shared_ptr<Event> event);
  /// Waits for an issued command, and completes it and those before it.
  void complete(Event &event, std::unique_lock<std::mutex> &lock);
  void await_callbacks(std::unique_lock<std::mutex> &lock);
  /// Notes that the program has seen the event's status.
  void seen(const Event &event);
  /// Sees to it that the commands in flight complete, though nobody may ask again.
  void abandon();

  const std::shared_ptr<Context> context;
  Device &device;
  const std::optional<std::size_t> member;
  const cl_command_queue_properties flags;
  const std::vector<cl_queue_properties> properties;

private:
  void enqueue_event(const Request &request, Work work);
  void add_dependencies(const std::shared_ptr<Event> &event, std::span<const cl_event> listed);
  /// Runs the work and marks the command issued, unless the work declined. Returns its status.
  std::optional<cl_int> issue(const std::shared_ptr<Event> &event, bool may_decline);
  void issued_unobserved(const exec::Fence &fence, Pace pace);
  /// Waits until the commands so far are issued, or until `give_up` holds.
  void await_dispatch(const std::function<bool()> &give_up);
  void await_issued(std::unique_lock<std::mutex> &lock);
  /// Gives `status` to the commands in flight up to `last`. They go to `retired`, to be released
  /// without the mutex.
  void end_through(const Event &last, cl_int status, std::vector<std::shared_ptr<Event>> &retired);
  /// Fixes the times of a command that has ended, after those of all that it waited for.
  void close_timeline(Event &event, std::vector<std::shared_ptr<Event>> &retired);
  void retire(const Event *last, cl_int status, std::unique_lock<std::mutex> &lock);

  const std::size_t number_;
  std::atomic<std::size_t> unissued_count_ = 0;
  /// The failure of a command that had no call left to report it. Later commands fail with it until
  /// the program has been told, so that none completes on data that the failed one did not make.
  std::atomic<cl_int> unreported_ = CL_SUCCESS;
  // Guarded by the context's mutex.
  std::list<std::shared_ptr<Event>> unissued_;
  std::deque<std::shared_ptr<Event>> in_flight_; ///< In the order of issue, and of completion.
  exec::Fence fence_;                            ///< Of all issued commands.
  exec::Time last_end_ = 0;
  std::uint64_t failures_ = 0;        ///< How often `unreported_` has been set anew.
  std::deque<const Event *> watched_; ///< Each is kept alive by its task on `watcher_`.

  exec::Worker dispatcher_;
  exec::Worker watcher_;
};

} // namespace clcl::icd
