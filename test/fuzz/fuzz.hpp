// What the entry points share with their two drivers, libFuzzer and the replay in CI.
#pragma once

#include "generated/random.hpp"

#include <stdexcept>

namespace clcl::test {

struct FuzzTarget {
  std::string_view name; ///< Also that of its folder in the corpus.
  /// Parses the text and uses the result. Returns false if it was refused in the documented way.
  /// Any exception is a fault.
  bool (*accepts)(std::string_view text);
  int mutations_in_replay;
};

/// Each program defines its own, since Clang and the drivers cannot share a process.
std::vector<FuzzTarget> fuzz_targets();

inline void demand(bool holds, const char *promise) {
  if (!holds) throw std::logic_error(std::string("not true: ") + promise);
}

/// Edits words and numbers, which random bytes seldom do: extreme values, long runs, deep nesting.
std::string mutate(std::string_view text, Random &random);

} // namespace clcl::test
