// Mutexes, and the marks by which Clang checks that what they guard is used only under them.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#ifdef __clang__
#define THREAD_SAFETY(attribute) __attribute__((attribute))
#else
#define THREAD_SAFETY(attribute)
#endif
#define GUARDED_BY(mutex) THREAD_SAFETY(guarded_by(mutex))
#define REQUIRES(mutex) THREAD_SAFETY(requires_capability(mutex))
/// Clang knows a mutex by the expression that names it. One that is reached on several paths is
/// thus handed out by a function with this mark, and `name` is declared but never defined.
#define KNOWN_AS(name) THREAD_SAFETY(lock_returned(name))
/// For data that the engine's mutex guards, and for functions whose callers must hold it, or must
/// not.
#define ENGINE_DATA GUARDED_BY(::clcl::exec::engine_mutex)
#define ENGINE_LOCKED REQUIRES(::clcl::exec::engine_mutex)
#define ENGINE_UNLOCKED THREAD_SAFETY(locks_excluded(::clcl::exec::engine_mutex))
/// For a body that Clang cannot check, such as a template that only calls its argument.
#define UNCHECKED THREAD_SAFETY(no_thread_safety_analysis)

namespace clcl::exec {

struct THREAD_SAFETY(capability("mutex")) Mutex : std::mutex {
  void lock() THREAD_SAFETY(acquire_capability()) UNCHECKED { mutex::lock(); }
  void unlock() THREAD_SAFETY(release_capability()) UNCHECKED { mutex::unlock(); }
};

/// Tries for a while before it sleeps, since waking takes longer than most locks are held.
void lock_eagerly(std::unique_lock<std::mutex> &lock);

class THREAD_SAFETY(scoped_lockable) Lock : public std::unique_lock<std::mutex> {
public:
  explicit Lock(Mutex &mutex) THREAD_SAFETY(acquire_capability(mutex))
      : unique_lock(mutex, std::try_to_lock) {
    if (!owns_lock()) lock_eagerly(*this);
  }
  ~Lock() THREAD_SAFETY(release_capability()) {}
  void lock() THREAD_SAFETY(acquire_capability()) { lock_eagerly(*this); }
  void unlock() THREAD_SAFETY(release_capability()) { unique_lock::unlock(); }
};

extern Mutex engine_mutex;

/// An engine's mutex, and the condition on which threads wait for any change to what it guards.
class Monitor {
public:
  Mutex &mutex() KNOWN_AS(engine_mutex) { return mutex_; }
  std::condition_variable changed;

private:
  Mutex mutex_;
};

/// Releases a lock on the engine's mutex for as long as it lives.
class THREAD_SAFETY(scoped_lockable) Unlocked {
public:
  explicit Unlocked(Lock &lock) THREAD_SAFETY(release_capability(engine_mutex)) : lock_(lock) {
    lock_.unlock();
  }
  ~Unlocked() THREAD_SAFETY(release_capability()) { lock_eagerly(lock_); }
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;

private:
  std::unique_lock<std::mutex> &lock_;
};

/// Holds an object that must not be destroyed under the engine's mutex, and releases that for its
/// destructor.
template <class T> class DestroyedUnlocked {
public:
  explicit DestroyedUnlocked(Lock &lock) : lock_(lock) {}
  ~DestroyedUnlocked() {
    if (!object) return;
    const Unlocked unlocked(lock_);
    object.reset();
  }
  DestroyedUnlocked(const DestroyedUnlocked &) = delete;
  DestroyedUnlocked &operator=(const DestroyedUnlocked &) = delete;

  std::shared_ptr<T> object;

private:
  Lock &lock_;
};

} // namespace clcl::exec
