#pragma once

#include <span>
#include <string>

namespace clcl::exec {

/// Makes one source of preprocessed ones that are to be linked. What an earlier one has declared in
/// the same words, as happens when they share a header, is left out. Names that clash otherwise
/// remain, for the compiler to refuse. Every line keeps its number.
std::string join_sources(std::span<const std::string> sources);

} // namespace clcl::exec
