// The summary for a terminal.
#pragma once

#include "exec/output/recorder.hpp"

namespace clcl::exec {

/// The devices and a table of the kernels that took longest; empty if nothing was launched.
/// `verifying` says that the user asked for verification, and so expects to hear of it.
std::string summary_text(const Recording &recording, bool verifying);

} // namespace clcl::exec
