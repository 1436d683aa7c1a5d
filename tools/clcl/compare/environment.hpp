// The environments of the runs: what makes one plain, and what makes one cold.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace clcl::compare {

using Environment = std::map<std::string, std::string>;

Environment current_environment();
/// Replaces all variables of this process.
void enter(const Environment &environment);

/// Changes this process's environment so that loaders find the real drivers and not clcl, whether
/// that is registered or an enclosing `clcl run` has put it there. It may make the folder
/// `vendors`.
void hide_clcl(const std::filesystem::path &vendors);

/// `environment` with the caches of clcl and of the drivers in `folder`, and not the user's.
Environment with_caches(Environment environment, const std::filesystem::path &folder);
/// The size of all caches in `folder`.
std::uint64_t cached_bytes(const std::filesystem::path &folder);
/// Whether clcl has stored anything among the caches in `folder`.
bool clcl_has_cached(const std::filesystem::path &folder);

} // namespace clcl::compare
