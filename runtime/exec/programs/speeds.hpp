// For callers that divide work among the devices themselves.
#pragma once

#include "exec/programs/kernel.hpp"

namespace clcl::exec {

/// How fast each device is at a kernel, relative to the fastest. Devices of one kind share their
/// timings, and a kind without any is judged by its nominal speed.
std::vector<double> relative_speeds(Kernel &kernel);

} // namespace clcl::exec
