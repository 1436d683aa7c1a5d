#pragma once

#include "icd/context.hpp"

namespace clcl::icd {

class Queue;

/// Does a command's work. It may set `declined`, as `exec::run` does.
using Work = std::function<void(exec::Command &)>;

/// The times of one command. Devices report theirs late and from any thread, possibly after the
/// event has gone.
class Timeline {
public:
  Timeline(exec::Recorder &recorder, std::string name, std::size_t queue);

  /// Changes the record under the recorder's lock.
  template <class Function> auto with(Function function) {
    return recorder_.with(
        [&](exec::Recording &all) { return function(traced_ ? all.commands[*traced_] : own_); });
  }
  /// The command ran on a device, which says more than the time of the call that started it.
  void ran_on_device(exec::Interval interval);
  void ran_on_host(exec::Interval interval);

private:
  exec::Recorder &recorder_;
  std::optional<std::size_t> traced_;
  exec::CommandRecord own_;
  bool on_device_ = false;
};

/// A command, or a user event. A command is issued once the engine has taken it; the engine keeps
/// the order from there on, so commands that wait for it can be issued before it is complete.
class Event : public Counted<Event, _cl_event, CL_INVALID_EVENT> {
public:
  /// Without a queue, it is a user event.
  Event(std::shared_ptr<Context> owner, std::shared_ptr<Queue> origin, cl_command_type kind)
      : context(std::move(owner)), queue(std::move(origin)), type(kind),
        status(queue ? CL_QUEUED : CL_SUBMITTED) {}

  /// Waits until it is complete or has failed, and returns its status.
  cl_int wait();

  struct Callback {
    cl_int status;
    void(CL_CALLBACK *function)(cl_event, cl_int, void *);
    void *data;
  };
  struct Dependent {
    std::shared_ptr<Event> event;
    bool listed; ///< It named this event, and so fails with it.
  };

  /// Marks it issued, and starts the commands that were waiting only for that. Needs the mutex.
  void release_dependents();
  /// Takes on what has to finish before `earlier` is complete, which is issued. Needs the mutex.
  void inherit(const Event &earlier, bool listed);
  /// Calls the callbacks that its status has reached.
  void call_back();

  const std::shared_ptr<Context> context;
  const std::shared_ptr<Queue> queue;
  const cl_command_type type;
  std::shared_ptr<Timeline> timeline; ///< Only when profiling or tracing.
  Work work;

  // These are guarded by the context's mutex.
  cl_int status;
  bool issued = false;
  bool doomed = false;       ///< An event of its wait list has failed.
  std::uint64_t failure = 0; ///< Which of its queue's unreported failures it has, from 1.
  std::size_t unissued_dependencies = 0;
  exec::Fence fence;
  std::vector<Dependent> dependents;
  /// The timed commands of other queues in its wait list, until it has ended.
  std::vector<std::shared_ptr<Event>> timed_after;
  std::vector<Callback> callbacks;
};

} // namespace clcl::icd
