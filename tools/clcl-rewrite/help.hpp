// What the tool says of its commands and options.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace clcl::rewrite_tool {

/// What `--help` prints for a command, or without one if `command` is empty.
std::string help_for(std::string_view command);

/// What to add to the message about an option that `command` does not know.
std::string advise_on_option(std::string_view command, std::string_view option);

/// What to add to the message about a `word` that is none of `names`.
std::string advise(std::string_view word, std::span<const std::string_view> names);

} // namespace clcl::rewrite_tool
