#pragma once

#include <algorithm>
#include <cstdint>

namespace clcl::analysis {

/// The work that the analysis of one program may still do. It is counted and not timed, so that
/// the same source gives the same result on any machine.
class Effort {
public:
  /// The budget in steps. One step is a look at an edge or an instruction in a search.
  static constexpr std::uint64_t limit = 100'000'000;
  // What other work costs, roughly in proportion to its time:
  static constexpr std::uint64_t block = 4;
  static constexpr std::uint64_t expression = 4;
  static constexpr std::uint64_t instruction = 20;
  static constexpr std::uint64_t inlined_instruction = 80;
  /// An access, a loop or an expression in the metadata.
  static constexpr std::uint64_t entry = 100;

  /// Pays for optional work. If too little is left, pays nothing and returns false.
  bool afford(std::uint64_t steps) {
    if (steps >= left_) return false;
    left_ -= steps;
    return true;
  }
  /// Pays for work that cannot be skipped, as far as the budget reaches.
  void spend(std::uint64_t steps) { left_ -= std::min(left_, steps); }
  bool exhausted() const { return left_ == 0; }

private:
  std::uint64_t left_ = limit;
};

} // namespace clcl::analysis
