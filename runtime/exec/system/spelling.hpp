#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clcl::exec {

/// "; did you mean NAME?" for the one of `names` that `word` is likeliest to be a misspelling or an
/// abbreviation of. Empty if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string> &names);

} // namespace clcl::exec
