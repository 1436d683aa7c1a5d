// Asks the rewriter what a customising function's types really are.
#pragma once

#include "skeletons/function.hpp"

#include <clcl/containers.hpp>

namespace clcl::skeletons {

struct Signature {
  struct Layout {
    std::size_t size = 0; ///< 0 for `void`.
    std::string scalar;   ///< The built-in type that it consists of, if there is one.
    bool written = false; ///< For a pointer.
  };

  Function function;
  Layout result;
  std::vector<Layout> parameters;
  /// Whether it is so short that moving its data takes longer than running it.
  bool light = false;
};

/// `prelude` goes before the text. Throws the compiler's diagnostics, with `label` as the file.
Signature inspect(const Context &context, std::string_view prelude, std::string_view text,
                  const std::string &label);

bool matches(const Signature::Layout &layout, const detail::Type &type);

/// Such as "float4" or "a struct of 12 bytes".
std::string describe(const detail::Type &type);

} // namespace clcl::skeletons
