#pragma once

#include "icd/event.hpp"

namespace clcl::icd {

/// The three parameters that end every enqueue call.
struct Events {
  cl_uint count;
  const cl_event *wait_list;
  cl_event *result;
};

struct Request {
  cl_command_type type;
  std::string_view name; ///< For the trace.
  Events events;
  bool blocking = false;
};

/// Tells the engine the order in which the program wants its commands, and keeps their times and
/// callbacks. It has a lane of its own on each device that has several. Drivers never see a
/// program's wait list or user event, on which some deadlock.
class Queue : public Counted<Queue, _cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
public:
  Queue(std::shared_ptr<Context> owner, Device &target, cl_command_queue_properties bits,
        std::vector<cl_queue_properties> given);
  ~Queue();

  bool profiling() const { return (flags & CL_QUEUE_PROFILING_ENABLE) != 0; }

  /// Calls `submit(command)`, which hands the command to the engine.
  template <class Submit> void enqueue(const Request &request, Submit submit) {
    Enqueuing enqueuing(*this, request);
    submit(enqueuing.command);
    enqueuing.conclude();
  }
  /// Enqueues a command that does nothing but come after others.
  void enqueue_marker(const Request &request);
  /// Waits for all commands, and throws the failure of one that had no call left to report it.
  void finish();

  /// Has another thread wait for the event and call its callbacks.
  void watch(const std::shared_ptr<Event> &event);
  /// Waits a short while for the callbacks up to those of `last`, or if that is null, for all.
  void await_callbacks(const Event *last);
  /// Sees to it that the commands so far complete, though nobody may ask again.
  void abandon();

  const std::shared_ptr<Context> context;
  Device &device;
  const std::optional<std::size_t> member;
  const cl_command_queue_properties flags;
  const std::vector<cl_queue_properties> properties;

private:
  /// One enqueue call.
  class Enqueuing {
  public:
    Enqueuing(Queue &queue, const Request &request);
    /// Waits if the call is blocking, and hands out the event.
    void conclude();

    exec::Command command;

  private:
    void link_timeline();

    Queue &queue_;
    const Request &request_;
    std::shared_ptr<Event> event_;
    exec::Receipt receipt_; ///< If there is no event.
    exec::Frontier barrier_;
    std::vector<const exec::Receipt *> waits_;
  };

  bool in_order() const { return (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0; }
  exec::Order &order() const { return context->engine->order(); }
  /// Runs `task` on the queue's strand once the commands have reached their devices.
  void after_issue(const exec::Frontier &commands, std::function<void()> task);
  /// Closes the timelines of the oldest commands that have ended, except for the last `kept`.
  void close_timelines(std::size_t kept);

  const std::size_t number_;
  unsigned lane_ = 0;
  std::atomic<std::uint64_t> events_ = 0;
  exec::Frontier commands_; ///< Only the engine uses it, under its own mutex.
  exec::Frontier barrier_ GUARDED_BY(context_mutex); ///< The last one, in an out-of-order queue.
  std::shared_ptr<Timeline> last_timeline_ GUARDED_BY(context_mutex);
  std::deque<std::pair<exec::Frontier, std::shared_ptr<Timeline>>>
      open_timelines_ GUARDED_BY(context_mutex);
  std::multiset<std::uint64_t> watched_
      GUARDED_BY(context_mutex); ///< The numbers of the events whose callbacks are to come.

  exec::Strand watcher_;
};

} // namespace clcl::icd
