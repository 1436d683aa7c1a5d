// The calls that this process was refused. They belong to no engine, since a program that is
// refused a device never gets one.
#pragma once

#include "exec/output/recorder.hpp"

namespace clcl::exec {

/// Counts one call of the OpenCL function `call` that returned `code`. It takes no lock, so it is
/// safe in a forked child and while the outputs are written. `call` must never be freed.
void note_refusal(std::string_view call, cl_int code) noexcept;

/// The refusals of this process in the order of their first occurrence, without its parent's.
std::vector<RefusalRecord> refusals_so_far();

} // namespace clcl::exec
