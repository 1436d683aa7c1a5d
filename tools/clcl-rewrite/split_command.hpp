#pragma once

#include <span>
#include <string>

namespace clcl::rewrite_tool {

/// `clcl-rewrite split`. Throws `frontend::UsageError` and `frontend::SourceError`.
void run_split(std::span<const std::string> words);

/// `clcl-rewrite features`: analyses as `run_split` does, and prints only the instruction counts.
void run_features(std::span<const std::string> words);

/// `clcl-rewrite link`: the same outputs as `run_split`, from several sources.
void run_link(std::span<const std::string> words);

} // namespace clcl::rewrite_tool
