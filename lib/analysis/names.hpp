// What a kernel's source calls things. Explanations use it, and the metadata does not hold it.
#pragma once

#include "metadata/expression.hpp"

#include <string>

namespace clcl::analysis {

/// The parts of a type, in bytes.
struct Layout {
  std::uint64_t size = 0; ///< 0 if it is not known.
  /// The members of a struct or union, the lanes of a vector, or the one element of an array.
  std::vector<Layout> parts = {};
  bool is_array = false;
  /// For a member or a lane: where it starts in its owner, and its name unless it is anonymous.
  std::uint64_t offset = 0;
  std::string name = {};
};

/// A variable that changes with each round of a loop.
struct LoopVariable {
  std::string name;
  metadata::ExprId value = 0; ///< At the start of a round, in terms of the loop's counter.
};

struct SourceLoop {
  std::string place; ///< `FILE:LINE`.
  std::vector<LoopVariable> variables = {};
};

struct SourceNames {
  /// For each parameter, its type, or for a pointer the type that it points to.
  std::vector<Layout> parameters;
  /// For the first of the kernel's loops. The others count the elements of bulk copies.
  std::vector<SourceLoop> loops;
};

} // namespace clcl::analysis
