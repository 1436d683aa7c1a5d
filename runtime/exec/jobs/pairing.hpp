#pragma once

#include "exec/jobs/job.hpp"

#include <list>

namespace clcl::exec {

/// `--fuse always`: holds launches back, and then fuses each adjacent independent pair.
/// Thread-safe, and not to be called under the engine's mutex.
class Pairing {
public:
  explicit Pairing(Engine &engine) : engine_(engine) {}

  /// Holds the launch, or else starts all that are held and returns false.
  bool hold(const Launch &launch, Command &command);
  /// Starts all that are held.
  void release();
  /// The same if any conflicts with one of the claims.
  void release(std::span<const Claim> claims);

private:
  using Jobs = std::list<Job>;
  /// Moves them to `done`, which must outlive the lock.
  void start_all(Jobs &done);
  /// False if they cannot be fused.
  bool start_fused(const Job &first, const Job &second, Fence &fence);

  Engine &engine_;
  std::mutex mutex_;
  Jobs held_;
};

} // namespace clcl::exec
