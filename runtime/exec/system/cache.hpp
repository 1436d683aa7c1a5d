#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace clcl::exec {

/// `contents` behind a line that names their format and version and holds their digest.
std::string seal(std::string_view format, std::string_view contents);

/// The contents, if `sealed` is of that format and undamaged.
std::optional<std::string_view> unseal(std::string_view format, std::string_view sealed);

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
