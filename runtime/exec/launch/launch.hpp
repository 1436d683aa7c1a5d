// A launch as every front end describes it.
#pragma once

#include "exec/launch/sampler.hpp"
#include "exec/programs/kernel.hpp"

namespace clcl::exec {

/// The value of one kernel parameter. Which members count depends on the parameter's kind.
struct Argument {
  std::shared_ptr<Storage> storage = {}; ///< Null for a null pointer.
  Range range = {};                      ///< In `storage`.
  std::string value = {};                ///< As `metadata::Argument::value`.
  std::uint64_t local_size = 0;
  std::shared_ptr<const Image> image = {}; ///< Over `range`.
  std::shared_ptr<Sampler> sampler = {};
  const void *svm = nullptr; ///< In place of a storage: a pointer into one of `Launch::svm`.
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
  /// The starts of the `SvmAllocation`s that it uses, which these keep alive. If there are any, the
  /// kernel's metadata must say that it follows addresses.
  std::vector<std::shared_ptr<void>> svm = {};
  bool general = false; ///< Whether it must not get a variant of its kernel.
};

/// Throws unless the launch's sizes suit its kernel and at least one device.
void check_range(const Launch &launch);

} // namespace clcl::exec
