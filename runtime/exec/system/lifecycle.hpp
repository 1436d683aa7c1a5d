// Two ways in which a process leaves clcl's objects unusable: it forks, or a signal handler calls
// `exit` in the middle of a call to clcl.
#pragma once

#include <functional>
#include <memory>

namespace clcl::exec {

/// Remembers which process made an object. A forked child has the object, but none of the threads
/// that serve it, and its mutexes may be locked for good.
class Birthplace {
public:
  Birthplace();
  /// Whether this process is a forked child of the one that made the object.
  bool inherited() const;

private:
  unsigned forks_;
};

/// Marks the calling thread as being inside clcl. Every front end makes one for each call.
class ActiveCall {
public:
  ActiveCall() { ++depth; }
  ~ActiveCall() { --depth; }
  ActiveCall(const ActiveCall &) = delete;
  ActiveCall &operator=(const ActiveCall &) = delete;

  /// For the first of clcl's exit handlers: notes whether `exit` was called from inside a call.
  static void note_exit() { abandoned_call = abandoned_call || depth != 0; }
  /// Whether this thread called `exit` from inside a call, which will never release its locks.
  static bool abandoned() { return abandoned_call; }

private:
  static inline thread_local unsigned depth = 0;
  static inline thread_local bool abandoned_call = false;
};

/// Throws unless the calling thread may use an object from `birthplace`.
void require_usable(const Birthplace &birthplace);

/// Never lets `object` be destroyed, because something that cannot be stopped may still use it.
void keep_for_good(std::shared_ptr<void> object);

/// Calls a step of the exit. If the thread has abandoned a call, the step may need a lock that the
/// thread holds, so another thread runs it, and gets half a second.
void run_exit_step(const std::function<void()> &step);

} // namespace clcl::exec
