// NVIDIA's driver opens eight hardware queues, or connections, with each context. They let a
// program's queues overlap, but opening and closing them takes a quarter of a short program's time.
#pragma once

#include <memory>

namespace clcl::exec {

/// If the last run of this command had little to gain from connections, asks the driver for only
/// one, through the environment, until the result is released. Load the driver meanwhile. It does
/// nothing if the user has chosen a number.
[[nodiscard]] std::shared_ptr<void> limit_connections();

/// Whether `limit_connections` has done so.
bool repeats_short_run();

/// Notes that this run uses several queues of one device.
void note_several_queues();

} // namespace clcl::exec
