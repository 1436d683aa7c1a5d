#pragma once

#include "icd/context.hpp"
#include "icd/timeline.hpp"

namespace clcl::icd {

class Queue;

/// A command, or a user event.
class Event : public Counted<Event, _cl_event, CL_INVALID_EVENT> {
public:
  /// Without a queue, it is a user event.
  Event(std::shared_ptr<Context> owner, std::shared_ptr<Queue> origin, cl_command_type kind)
      : context(std::move(owner)), queue(std::move(origin)), type(kind) {}
  ~Event() {
    if (timeline) timeline->disown();
  }

  /// Waits until it is complete or has failed, and returns its status.
  cl_int wait();
  /// Returns its status without waiting.
  cl_int poll();
  /// Gives a user event its status. Returns false if it already has one.
  bool end(cl_int given);

  struct Callback {
    cl_int status;
    void(CL_CALLBACK *function)(cl_event, cl_int, void *);
    void *data;
  };
  void add_callback(Callback callback);
  /// Calls the callbacks that its status has reached.
  void call_back();

  const std::shared_ptr<Context> context;
  const std::shared_ptr<Queue> queue;
  const cl_command_type type;
  // These are set before the program sees the event.
  exec::Receipt receipt;
  std::shared_ptr<Timeline> timeline; ///< Only when profiling or tracing.
  std::uint64_t number = 0;           ///< Among the events of its queue.

private:
  std::atomic<cl_int> status_ = CL_SUBMITTED; ///< Changes once, when it is seen to have ended.
  std::vector<Callback> callbacks_ GUARDED_BY(context_mutex);
};

} // namespace clcl::icd
