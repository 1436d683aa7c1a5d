// Asks the rewriter what a customising function's types really are.
#pragma once

#include "skeletons/function.hpp"

#include <clcl/containers.hpp>

namespace clcl::skeletons {

struct Signature {
  struct Member {
    std::string name;
    std::size_t offset = 0;
    std::size_t size = 0;
    std::string scalar;
  };
  struct Layout {
    std::size_t size = 0; ///< 0 for `void`.
    std::string scalar;   ///< The built-in type that it consists of, if there is one.
    bool written = false; ///< For a pointer.
    std::vector<Member> members = {};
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

/// Says where the fields of two structs of one size differ in type. Empty if none is known to.
std::string compare_fields(const Signature::Layout &layout, const detail::Type &type);

/// Such as "float4" or "a struct of 12 bytes".
std::string describe(const detail::Type &type);

} // namespace clcl::skeletons
