#pragma once

#include "exec/launch/launch.hpp"

namespace clcl::exec {

/// The variants that the launch may get on the device, or null.
inline Variants *variants_for(const Launch &launch, const Device &device) {
  return launch.general || device.info().remote ? nullptr : launch.kernel->variants();
}

/// All that a variant may assume of the launch, whose kernel has `places`.
plan::Facts facts_of(const Launch &launch, const plan::Grid &grid);

} // namespace clcl::exec
