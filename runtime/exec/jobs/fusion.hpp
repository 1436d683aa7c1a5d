// Runs two independent launches as one kernel. When to do that is decided elsewhere.
#pragma once

#include "exec/launch/bound_launch.hpp"
#include "plan/mix.hpp"

#include <list>
#include <unordered_map>

namespace clcl::exec {

/// A pair of kernels, fused and built for one device. Its launches are given in the order in which
/// `Fusions::find` got their kernels. Thread-safe.
class FusedKernel {
public:
  /// With `swapped`, the first launch is of the second part.
  FusedKernel(metadata::Fusion metadata, bool swapped, std::array<bool, 2> specialized,
              const Device &device, cl_program program);

  /// Whether the first or the second launch runs a variant of its kernel.
  bool specialized(std::size_t launch) const { return specialized_[launch]; }

  /// Why these launches cannot run fused on the device. Empty if they can.
  std::string refusal(const BoundLaunch &a, const BoundLaunch &b, const Device &device) const;

  /// Enqueues both launches, for which there is no `refusal`, as one. Needs no mutex of the engine.
  Completion enqueue(Lane &lane, const BoundLaunch &a, std::span<const DeviceBuffer> a_buffers,
                     const BoundLaunch &b, std::span<const DeviceBuffer> b_buffers, plan::Mix mix,
                     Watch watch);

private:
  metadata::Fusion metadata_;
  bool swapped_;
  std::array<bool, 2> specialized_;
  Kernel::Instance instance_;
  Kernel::Instance once_;
  metadata::DeviceLimits limits_;
  std::uint64_t constant_bytes_; ///< The device's limit.
};

/// The pairs that an engine has been asked for lately. They are known by their contents, and hold
/// no program. Thread-safe.
class Fusions {
public:
  explicit Fusions(Members &members) : members_(members) {}
  /// Drops the background work that has not begun.
  ~Fusions();

  /// The pair as built for `device`. If it is not there yet, this makes it with `wait`, and
  /// otherwise has it made in the background and returns null. It stays null if the rewriter
  /// refuses it or the device cannot build it.
  std::shared_ptr<FusedKernel> find(Kernel &a, Kernel &b, Device &device, bool wait);
  /// Finds the pair of the variants that have been kept for two launches, or else that of their
  /// general kernels.
  std::shared_ptr<FusedKernel> find(const BoundLaunch &a, const BoundLaunch &b, Device &device,
                                    bool wait);

  /// Why `find` gives null for good, on one device at least. Empty if no reason is known.
  std::string refusal(Kernel &a, Kernel &b);

private:
  class Pair;
  using Recent = std::list<std::pair<std::string, std::shared_ptr<Pair>>>;

  /// For each kernel, the source of a variant, or null for the general one.
  using Sources = std::array<std::shared_ptr<const ProgramSource>, 2>;

  std::shared_ptr<Pair> pair_of(Kernel &a, Kernel &b, const Sources &variants = {});
  std::shared_ptr<FusedKernel> build(const std::shared_ptr<Pair> &pair, Device &device, bool wait);

  Members &members_;
  Mutex mutex_;
  Recent recent_ GUARDED_BY(mutex_); ///< The last used first.
  std::unordered_map<std::string_view, Recent::iterator> index_ GUARDED_BY(mutex_);
  /// Builds fused pairs. On a device's own strand, a program's build would queue behind them.
  Strand builds_;
};

} // namespace clcl::exec
