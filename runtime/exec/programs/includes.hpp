// Makes a source independent of the files that it includes.
#pragma once

#include "exec/programs/rewriter.hpp"

namespace clcl::exec {

/// `text` with spaces for its comments and escaped line breaks. Every byte keeps its offset.
std::string without_comments(std::string text);

/// `unit` with a copy of every file that it may include, as that file is now, among its
/// `headers`. Conditionals are not evaluated, so the result suits the rewriter and any driver.
/// Only `#include MACRO` needs the rewriter; one that it cannot resolve is left as it is.
/// `unit.path` is not used.
Unit embed_headers(const Members &members, const Unit &unit);

} // namespace clcl::exec
