#pragma once

#include "exec/programs/kernel.hpp"

namespace clcl::exec {

/// The variants of one kernel: builds those that `plan::VariantHistory` asks for, picks one for
/// each command, and feeds the times back. Thread-safe, and needs no mutex of the engine.
class Variants {
public:
  /// The kernel's metadata must have `places`.
  explicit Variants(Kernel &kernel);

  /// Starts to load the variants that the device has built in earlier runs.
  void preload(Device &device);

  /// Whether the device's timings are useless now, since it shares its cores with a variant's
  /// build.
  static bool disturb(const Device &device);

  /// One variant on one device.
  class Built {
  public:
    Kernel::Instance instance;
    /// The size of its groups, if that differs from the launch's.
    std::optional<plan::Index3> local;
    /// Once this is set, it is no longer picked.
    std::atomic<bool> failed = false;

  private:
    friend Variants;
    Mutex making_;
    std::atomic<bool> made_ = false;
    std::atomic<bool> reported_ = false;
    bool awaited_ = false; ///< Whether a launch waits for it.
    plan::Facts assumed_;  ///< With the sizes that it runs in.
    std::function<Kernel::Instance()> make_ GUARDED_BY(making_);
    void make();
  };
  struct Pick {
    std::shared_ptr<Built> variant; ///< Null for the general kernel.
    TimeListener on_time = {};      ///< To be told the command's time, if it runs as picked.
  };
  /// Whether to call `pick` for a command. Its facts are a fifth of what clcl spends on a tiny
  /// launch, so a kernel that has had many and has no variant to run is asked only about a sample.
  bool wants_pick(const Watch &watch) {
    // Threads that race here only miscount the sample.
    const int skips = skips_.load(std::memory_order_relaxed);
    if (watch.on_time || skips <= 0) return true;
    skips_.store(skips - 1, std::memory_order_relaxed);
    return false;
  }
  /// For a command of so many work-groups of a launch with these facts. It may wait for a build.
  Pick pick(Device &device, const plan::Facts &facts, std::uint64_t groups, const Watch &watch);

  /// Whether a launch with these facts may get a variant on the device.
  bool may_pick(const Device &device, const plan::Facts &facts) const;
  /// The source of the variant that has been kept for such a launch, for fusing it with another
  /// kernel. Null if there is none.
  std::shared_ptr<const ProgramSource> source_for(const Device &device, const plan::Facts &facts);

private:
  /// Returns how many commands this `pick` stands for, and lets the next few pass if they can.
  std::uint64_t take_sample() REQUIRES(timings_mutex);
  plan::VariantHistory &history(const Device &device) const REQUIRES(timings_mutex);
  /// Has the variant built for the device, unless that has begun.
  std::shared_ptr<Built> request(Device &device, const plan::Variant &variant)
      REQUIRES(timings_mutex);
  TimeListener listener(const Device &device, std::uint64_t id, bool general,
                        std::uint64_t groups) const REQUIRES(timings_mutex);

  Kernel &kernel_;
  const std::shared_ptr<TimingStore> store_;
  const bool always_, accumulates_;
  std::uint64_t pointers_ = 0; ///< The bits of the facts that are about buffers.
  std::atomic<int> skips_ = 0; ///< The commands that may still pass without `pick`.
  int skips_granted_ GUARDED_BY(timings_mutex) = 0;
  std::uint64_t picks_ GUARDED_BY(timings_mutex) = 0;
  /// Under `always`, it stands in for the stored histories.
  plan::VariantHistory untried_ GUARDED_BY(timings_mutex);
  std::vector<plan::VariantHistory *> histories_; ///< By device.
  /// By the variant's id and the device.
  std::map<std::pair<std::uint64_t, std::size_t>, std::shared_ptr<Built>>
      builds_ GUARDED_BY(timings_mutex);
  std::map<std::pair<std::uint64_t, std::size_t>, std::shared_ptr<const ProgramSource>>
      sources_ GUARDED_BY(timings_mutex);
};

} // namespace clcl::exec
