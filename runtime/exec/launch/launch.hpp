// The one launch path. Every interface describes a `Launch` and calls `run`.
#pragma once

#include "exec/memory/image.hpp"
#include "exec/programs/kernel.hpp"

namespace clcl::exec {

/// The value of one kernel parameter. Which members count depends on the parameter's kind.
struct Argument {
  std::shared_ptr<Storage> storage = {}; ///< Null for a null pointer.
  Range range = {};                      ///< In `storage`.
  std::string value = {};
  std::uint64_t local_size = 0;
  std::shared_ptr<Image> image = {}; ///< Over `range`.
  std::shared_ptr<Sampler> sampler = {};
};

struct Launch {
  std::shared_ptr<Kernel> kernel;
  unsigned dimensions = 1;
  plan::Index3 global{1, 1, 1};
  std::optional<plan::Index3> local = {};
  plan::Index3 offset{};
  /// One for each parameter, and of its kind.
  std::vector<Argument> arguments = {};
  /// Null for the schedule of the engine's settings.
  const plan::Schedule *schedule = nullptr;
};

/// Throws unless the launch's sizes suit its kernel and at least one device.
void check_range(const Launch &launch);

/// Runs a launch whose range has been checked, at once or through the job queue. Thread-safe.
/// If it throws, the launch has changed nothing, or else all that it was to write counts as lost.
void run(const Launch &launch, Command &command);

/// The same for the job queue, which has seen to it that no job is in the way. It needs the
/// engine's mutex, and may return without.
void run_now(const Launch &launch, Command &command, std::unique_lock<std::mutex> &lock);

} // namespace clcl::exec
