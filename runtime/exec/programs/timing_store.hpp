// Remembers across runs what has been measured of a program's kernels.
#pragma once

#include "exec/system/cache.hpp"
#include "exec/system/mutex.hpp"
#include "plan/loop_trials.hpp"
#include "plan/variants.hpp"

#include <atomic>
#include <memory>

namespace clcl::exec {

extern Mutex timings_mutex;

/// The histories of one program's kernels on one set of devices. Thread-safe.
class TimingStore {
public:
  /// The store for `key`, which all programs of the process with that key share. It is saved when
  /// the last of them lets go, and when the process exits.
  static std::shared_ptr<TimingStore> open(const Settings &settings, const std::string &key,
                                           std::size_t devices);
  ~TimingStore() { save(); }
  /// Writes it to the cache, if it has changed.
  void save();

  /// Guards the histories. No driver may be called while it is held.
  Mutex &mutex() KNOWN_AS(timings_mutex) { return mutex_; }
  /// It keeps its address, and so do its timings.
  plan::KernelHistory &history(const std::string &kernel);
  /// The history of a loop that runs one of the kernels. Valid until the next call.
  plan::LoopHistory &loop(std::uint64_t key) REQUIRES(timings_mutex);
  /// Whether the site is in a loop that has been fastest on the device alone.
  bool keeps(std::uint64_t site, std::size_t device) REQUIRES(timings_mutex);
  /// The kernel's variants on the devices whose first twin is `kind`. It keeps its address.
  plan::VariantHistory &variants(const std::string &kernel, std::size_t kind)
      REQUIRES(timings_mutex) {
    return variants_[{kernel, kind}];
  }
  /// The longest that a build of the program has taken.
  double build_seconds() const REQUIRES(timings_mutex) { return build_seconds_; }
  void note_build(double seconds) REQUIRES(timings_mutex) {
    build_seconds_ = std::max(build_seconds_, seconds);
  }
  /// Whether no earlier run has left any.
  bool is_new() const { return is_new_; }
  /// The devices that have run a share of any launch, or one by themselves, or should next time.
  plan::DeviceSet used() const { return used_; }

  void note_used(plan::DeviceSet devices) REQUIRES(timings_mutex) { used_ |= devices; }
  void note_change() REQUIRES(timings_mutex) { changed_ = true; }

private:
  TimingStore(const Settings &settings, std::string key, std::size_t devices);

  Cache cache_;
  std::string key_;
  std::size_t devices_;
  Mutex mutex_;
  std::map<std::string, plan::KernelHistory> kernels_ GUARDED_BY(timings_mutex);
  std::map<std::uint64_t, plan::LoopHistory> loops_ GUARDED_BY(timings_mutex);
  std::map<std::pair<std::string, std::size_t>, plan::VariantHistory>
      variants_ GUARDED_BY(timings_mutex);
  double build_seconds_ GUARDED_BY(timings_mutex) = 0;
  std::atomic<plan::DeviceSet> used_ = 0;
  bool is_new_ = true;
  bool changed_ GUARDED_BY(timings_mutex) = true;
};

} // namespace clcl::exec
