// Decides which declarations of different sources are the same thing, and what each is called.
#pragma once

#include "rewrite/link/survey.hpp"

namespace clcl::rewrite {

/// What becomes of the tags and symbols of one source, in the order of its survey.
struct UnitNames {
  struct TagName {
    std::string name;
    bool repeated = false; ///< An earlier source defines the same type.
  };
  std::vector<TagName> tags;
  std::vector<std::string> symbols;
};

/// Gives each meaning of a name that has several a new name, which starts with `prefix`. Kernels,
/// and what a driver has to supply, keep theirs. Throws `frontend::UsageError` where that would let
/// one source change another.
std::vector<UnitNames> assign_names(std::span<const UnitSurvey> units, std::string_view prefix);

/// Throws the `frontend::UsageError` for sources that only a driver can link.
[[noreturn]] void refuse_link(std::string_view why);

} // namespace clcl::rewrite
