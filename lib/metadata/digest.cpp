#include "metadata/digest.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

namespace clcl::metadata {

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::uint64_t short_digest(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

} // namespace clcl::metadata
