// Expressions in a C-like notation for people.
#pragma once

#include "metadata/program.hpp"

namespace clcl::analysis {

/// The size of what a pointer type points to, if that is a built-in scalar or vector.
std::optional<std::uint64_t> element_size(std::string_view type);

/// With the user's parameter names. Casts to `int` and wider are left out, loop counters are `#0`,
/// `#1`, ..., unknown values `?0`, `?1`, ..., and the depths of a long expression `...`.
std::string spell(const metadata::Kernel &kernel, metadata::ExprId id);

/// A list of conditions, joined by `&&`.
std::string spell_all(const metadata::Kernel &kernel, std::span<const metadata::ExprId> conditions);

/// `id / unit`, if the shape of the expression shows it to be a multiple.
std::optional<std::string> spell_quotient(const metadata::Kernel &kernel, metadata::ExprId id,
                                          std::uint64_t unit);

} // namespace clcl::analysis
