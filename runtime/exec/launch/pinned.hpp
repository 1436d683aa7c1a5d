// For callers that divide work among the devices themselves.
#pragma once

#include "exec/launch/launch.hpp"

namespace clcl::exec {

/// As `run` for a command with a device, but as a job if possible, so that launches on different
/// devices overlap even if their drivers run them inside the enqueue call.
void run_in_background(const Launch &launch, Command &command);

/// How fast each device is at a kernel, relative to the fastest. Devices of one kind share their
/// timings, and a kind without any is judged by its nominal speed.
std::vector<double> relative_speeds(Kernel &kernel);

} // namespace clcl::exec
