// Random sequences of launches, reads, writes and copies on shared buffers.
#pragma once

#include <cstdint>
#include <string>

namespace clcl::test {

inline constexpr int kernels_in_sequence = 8;

/// Whether the seed's sequence always runs under a cap on the devices' memory.
constexpr bool is_capped(std::uint64_t seed) { return seed % 4 == 2; }

/// New kernels and their commands, as a file of test/cases.
std::string write_sequence(std::uint64_t seed);

} // namespace clcl::test
