#pragma once

#include <string_view>

namespace clcl::test {

/// Reads any bytes as a launch and well-formed metadata, which random JSON seldom is, and holds the
/// evaluated footprints against running each work-item. False if the bytes ran out.
bool accepts_footprints(std::string_view bytes);

} // namespace clcl::test
