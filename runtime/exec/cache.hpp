#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace clcl::exec {

/// Entries on disk that any number of processes may share. One that is damaged counts as absent,
/// and one that cannot be stored is dropped, so nothing here throws.
class Cache {
public:
  /// With an empty `root`, nothing is ever stored.
  Cache(const std::filesystem::path &root, std::string_view kind);

  std::optional<std::string> load(std::string_view key) const;
  void store(std::string_view key, std::string_view contents) const;

private:
  std::filesystem::path folder_;
};

} // namespace clcl::exec
