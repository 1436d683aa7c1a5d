// Made-up recordings.
#pragma once

#include "exec/output/recorder.hpp"

namespace clcl::test {

/// Markup, quotes, a line separator, terminal commands and invalid UTF-8.
inline const std::string hostile_name =
    "</script><!--<script><img src=x onerror=\"window.owned=1\">'\\\xE2\x80\xA8\x1B[2J\xC2\x9B\xFF";

/// Two devices and a queue. Each round uploads, runs `kernel` on both devices and merges, which
/// makes eight events. There is also a kernel "tally" that stayed on the first device.
exec::Recording sample_recording(const std::string &kernel = "blur", std::size_t rounds = 3,
                                 const std::string &first_device = "Big GPU");

} // namespace clcl::test
