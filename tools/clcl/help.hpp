// The layout of `--help`.
#pragma once

#include <CLI/CLI.hpp>

namespace clcl::cli {

/// The help of `clcl` or of one of its commands. tools/manuals.py makes the man pages and the shell
/// completion from it, so its layout must not change with the version of the parser.
std::string help_text(const CLI::App &command);

} // namespace clcl::cli
