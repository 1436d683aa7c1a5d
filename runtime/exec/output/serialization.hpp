// A recording as JSON and back: the report, and the fuller form that both kinds of trace carry.
#pragma once

#include "exec/output/recorder.hpp"

namespace clcl::exec {

/// The version of the report's and the traces' formats.
inline constexpr int output_version = 2;

/// By `Activity::Kind`.
inline constexpr std::array activity_names{"kernel", "upload", "download", "merge", "build"};

/// `text` as a JSON string that is also safe inside an HTML script element. Invalid UTF-8 becomes
/// U+FFFD.
std::string json_string(std::string_view text);

std::string report_json(const Recording &recording);
/// The totals in a report; none if `text` is no report.
Recording parse_report(std::string_view text);

/// The time of the first event, from which traces count.
Time origin_of(const Recording &recording);

/// When a command was queued, was submitted, started, ended, and had called back, as far as it
/// got. The times never decrease, though they come from several clocks.
std::vector<Time> milestones(const CommandRecord &command);

/// All of `recording` as the member "recording" of a JSON object, on a line of its own. The page
/// draws from it, and a later process adds to it.
std::string embedded_recording(const Recording &recording);
/// The recording embedded in `document`; an empty one if there is none.
Recording parse_embedded_recording(std::string_view document);

} // namespace clcl::exec
