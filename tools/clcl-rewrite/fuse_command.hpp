#pragma once

#include <span>
#include <string>

namespace clcl::rewrite_tool {

/// `clcl-rewrite fuse`. Throws `frontend::UsageError` and `frontend::SourceError`.
void run_fuse(std::span<const std::string> words);

} // namespace clcl::rewrite_tool
