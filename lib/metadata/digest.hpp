#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace clcl::metadata {

/// The XXH3 128-bit hash of `bytes` as 32 hexadecimal digits. It detects accidents, not attacks.
std::string digest(std::string_view bytes);
/// The XXH3 64-bit hash.
std::uint64_t short_digest(std::string_view bytes);

} // namespace clcl::metadata
