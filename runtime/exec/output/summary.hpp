// The summary for a terminal.
#pragma once

#include "exec/output/recorder.hpp"

namespace clcl::exec {

/// Where the time went, the refused calls, the devices and a table of the kernels that took
/// longest; or else that nothing was launched, and how far the program got.
/// `verifying` says that the user asked for verification, and so expects to hear of it.
std::string summary_text(const Recording &recording, bool verifying);

/// The time in all kernels, behind a "~" if it is an estimate.
std::string kernel_time_text(const Recording &recording);
/// The time in transfers, behind a ">" if some were not timed.
std::string transfer_time_text(const Recording &recording);
/// An indented line that explains the ">" of `transfer_time_text`; empty if there is none.
std::string untimed_note(const Recording &recording);
/// An indented line for each of the first few kinds of refused call.
std::string refusal_lines(const Recording &recording);

} // namespace clcl::exec
