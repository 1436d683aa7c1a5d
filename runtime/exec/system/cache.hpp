#pragma once

#include "exec/system/settings.hpp"

#include <optional>

namespace clcl::exec {

/// `contents` behind a line that names their format and version and holds their digest.
std::string seal(std::string_view format, std::string_view contents);

/// The contents, if `sealed` is of that format and undamaged.
std::optional<std::string_view> unseal(std::string_view format, std::string_view sealed);

/// Entries on disk that any number of one user's processes may share. One that is damaged counts as
/// absent, and one that cannot be stored is dropped, so nothing here throws.
class Cache {
public:
  /// Each kind has a folder, and an equal part of the cache's size.
  enum class Kind : std::uint8_t { Rewritten, Fused, Binaries, Timings };

  Cache(const Settings &settings, Kind kind);

  bool exists() const { return !folder_.empty(); }
  std::optional<std::string> load(std::string_view key) const;
  /// Makes room by removing the entries that were used least recently.
  void store(std::string_view key, std::string_view contents) const;

private:
  std::filesystem::path folder_; ///< Empty if the user has no cache.
  std::uint64_t limit_;          ///< In blocks.
};

} // namespace clcl::exec
