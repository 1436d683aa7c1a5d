// The host evaluates a directive's bounds and sections, while devices may have newer contents of
// the memory that those read.
#pragma once

#include "rewrite/spread/text.hpp"

namespace clcl::rewrite::spread {

/// A call that brings `lvalue` up to date on the host.
std::string fetch_of(std::string_view lvalue);

/// C statements that bring up to date just what is loaded for the value of `expression`, and have
/// no other effect. Absent if any memory may be read.
std::optional<std::string> fetches_for(const clang::ASTContext &context,
                                       const clang::Expr &expression);

} // namespace clcl::rewrite::spread
