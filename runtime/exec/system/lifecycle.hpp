// Two ways in which a process leaves clcl's objects unusable: it forks, or a signal handler calls
// `exit` in the middle of a call to clcl.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <pthread.h>

namespace clcl::exec {

/// Remembers which process made an object. A forked child has the object, but none of the threads
/// that serve it, and its mutexes may be locked for good.
class Birthplace {
public:
  Birthplace();
  /// Whether this process is a forked child of the one that made the object.
  bool inherited() const { return forks_ != forks_so_far; }
  /// Whether the calling thread must neither wait for the object nor take its locks, after a fork
  /// or an interrupted call.
  bool abandoned() const;

private:
  /// How many forks lie between this process and the one that first used clcl.
  static inline std::atomic<unsigned> forks_so_far = 0;
  unsigned forks_;
};

/// Marks the calling thread as being inside clcl. Every front end makes one for each call.
class ActiveCall {
public:
  ActiveCall() { ++depth_; }
  ~ActiveCall() { --depth_; }
  ActiveCall(const ActiveCall &) = delete;
  ActiveCall &operator=(const ActiveCall &) = delete;

  /// For the first of clcl's exit handlers: notes whether `exit` was called from inside a call.
  static void note_exit() {
    if (depth != 0) abandoning_thread = pthread_self();
  }
  /// Whether this thread called `exit` from inside a call, which will never release its locks.
  static bool abandoned() { return abandoning_thread != 0 && abandoning_thread == pthread_self(); }

private:
  static inline thread_local unsigned depth = 0;
  unsigned &depth_ = depth;
  static inline std::atomic<pthread_t> abandoning_thread = 0;
};

[[noreturn]] void refuse_use(const Birthplace &birthplace);
/// Throws unless the calling thread may use an object from `birthplace`.
[[gnu::always_inline]] inline void require_usable(const Birthplace &birthplace) {
  if (birthplace.inherited() || ActiveCall::abandoned()) refuse_use(birthplace);
}

/// Never lets `object` be destroyed, because something that cannot be stopped may still use it.
void keep_for_good(std::shared_ptr<void> object);

/// Calls a step of the exit. If the thread has abandoned a call, the step may need a lock that the
/// thread holds, so another thread runs it, and gets half a second.
void run_exit_step(const std::function<void()> &step);

} // namespace clcl::exec
