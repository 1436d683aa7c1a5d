// Metadata without its keys, for a cache. A library's JSON takes tens of milliseconds to parse.
#pragma once

#include "metadata/json.hpp"

namespace clcl::metadata {

std::string to_compact(Program program);

/// Unlike `from_json`, this trusts the values. Throws `FormatError` if the bytes are too few, or of
/// a later version.
Program from_compact(std::string_view bytes);

} // namespace clcl::metadata
