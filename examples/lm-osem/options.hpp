// The command line.
#pragma once

#include "scan.hpp"

#include <filesystem>
#include <string>

namespace osem {

struct Options {
  Size size = {64, 64, 16};
  std::size_t events = 2'000'000, subsets = 4, iterations = 2;
  std::uint64_t seed = 1;
  std::filesystem::path output = "lm-osem.pgm";
  bool check = false, help = false, version = false;
};

extern const char *const usage;

/// Throws `std::invalid_argument`, naming the mistake.
Options parse_options(const std::vector<std::string> &arguments);

} // namespace osem
