// Chooses the devices that work together.
#pragma once

#include "exec/drivers/discovery.hpp"

namespace clcl::exec {

/// The devices that a list such as "0,gpu,2/4" selects, in its order; all if it is empty. Throws
/// if that is none. Hardware that several drivers offer counts once, unless the list names it by
/// number. A device that cannot run the others' kernels is left out, with one warning a process
/// unless it is chosen `quietly`.
std::vector<cl_device_id> select_devices(std::string_view list, bool quietly = false);

} // namespace clcl::exec
