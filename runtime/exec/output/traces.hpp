// The two forms of a trace. Both count time from the first event, and embed the recording.
#pragma once

#include "exec/output/recorder.hpp"

namespace clcl::exec {

/// Chrome Trace JSON. The slices of one track are nested or disjoint.
std::string chrome_trace(const Recording &recording);

/// An HTML page that needs no other file.
std::string timeline_page(const Recording &recording);

} // namespace clcl::exec
