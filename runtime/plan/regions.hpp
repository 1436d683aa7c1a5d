// The names that the whole runtime takes from the contract.
#pragma once

#include "metadata/footprint.hpp"
#include "metadata/table.hpp"

namespace clcl::plan {

using metadata::Box;
using metadata::Grid;
using metadata::Index3;
using metadata::Range;
using metadata::Region;
using metadata::Stripes;
using metadata::Table;

constexpr std::uint64_t ceil_div(std::uint64_t a, std::uint64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}
constexpr std::uint64_t round_down(std::uint64_t a, std::uint64_t b) { return a - a % b; }
constexpr std::uint64_t round_up(std::uint64_t a, std::uint64_t b) { return ceil_div(a, b) * b; }

} // namespace clcl::plan
