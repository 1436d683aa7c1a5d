#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

namespace clcl::exec {

/// A mutex, and the condition on which threads wait for any change to what it guards.
struct Monitor {
  std::mutex mutex;
  std::condition_variable changed;
};

using Lock = std::unique_lock<std::mutex>;

/// Releases a lock for as long as it lives.
class Unlocked {
public:
  explicit Unlocked(Lock &lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;

private:
  Lock &lock_;
};

/// Holds an object that must not be destroyed under a lock, and releases that for its destructor.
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
