#pragma once

#include "exec/launch/bound_launch.hpp"
#include "plan/features.hpp"
#include "plan/mix.hpp"
#include "plan/placement.hpp"

namespace clcl::exec {

class FusedKernel;

/// A launch whose caller has gone on before it has started. It needs the engine's mutex, but must
/// be destroyed without, since it may hold the last reference to the engine.
class Job {
public:
  /// Whether a launch may start late: that changes nothing that a program can see, and no error
  /// is in sight that the caller should have got. `chosen` is the device that the caller named.
  static bool may_wait(const BoundLaunch &launch, std::optional<std::size_t> chosen = {});

  Job(const BoundLaunch &launch, const Command &command);

  const Launch &launch() const { return launch_; }
  const BoundLaunch &bound() const { return bound_; }
  /// For all its work-groups, by storage.
  std::span<const plan::Touch> touches() const { return touches_; }
  plan::JobFacts facts(const Device &device) const;
  const std::shared_ptr<Ticket> &ticket() const { return ticket_; }
  /// What its caller asked for.
  Command command() const;

  /// Whether their footprints show that one may write a byte that the other uses.
  bool conflicts(const Job &other) const;
  /// The same for a command that may touch any byte of a storage.
  bool conflicts(const Claim &claim) const;

  /// Counts it in the report as a launch on one device.
  void record(const Device &device, bool fused) const;
  void note_moved(std::uint64_t bytes) const;

private:
  Launch launch_;
  BoundLaunch bound_;
  std::vector<plan::Touch> touches_;
  std::function<void(Interval)> on_device_time_;
  std::optional<std::size_t> chosen_;
  std::shared_ptr<Ticket> ticket_ = std::make_shared<Ticket>();
};

/// Whether the device can allocate what the launches lack without evicting anything.
bool fit_beside_others(std::span<const BoundLaunch *const> launches, const Device &device);

/// One job, or two as one fused kernel.
struct Batch {
  std::vector<const Job *> jobs;
  std::shared_ptr<FusedKernel> fused = {};
  plan::Mix mix = {};

  /// `buffers` are by job. Each job's caller and its kernel's record are told the time.
  Sequence enqueue(Device &device, std::span<const std::vector<DeviceBuffer>> buffers,
                   Watch watch) const;
};

} // namespace clcl::exec
