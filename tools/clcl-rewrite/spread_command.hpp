#pragma once

#include <span>
#include <string>

namespace clcl::rewrite_tool {

/// `clcl-rewrite spread`. Throws `frontend::UsageError` and `frontend::SourceError`.
void run_spread(std::span<const std::string> words);

} // namespace clcl::rewrite_tool
