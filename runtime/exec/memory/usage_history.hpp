#pragma once

#include <cstddef>
#include <optional>

namespace clcl::exec {

/// How a storage has been used lately, which predicts its next use.
struct UsageHistory {
  /// The device whose whole launches have used it, unless a split launch has since.
  std::optional<std::size_t> home;
  unsigned launches_at_home = 0;
  bool launched = false;
  /// Launches since the host last used much of it, and between its last two such uses.
  unsigned launches_since_host = 0;
  unsigned launches_between_host = 1;
  /// The launches that write it and were asked for since then, whether or not they have run.
  unsigned updates_since_host = 0;
  /// Whether the host reads it in the host copy, and not into memory of its own.
  bool read_in_place = false;
  /// Whether the results of every launch are known to be wanted in the host copy.
  bool always_read = false;

  void note_launch(std::optional<std::size_t> device) {
    launches_at_home = device && home == device ? launches_at_home + 1 : 1;
    home = device;
    launched = true;
    ++launches_since_host;
  }
  /// Whether whole launches on one device have used it so often in a row that it belongs there.
  bool at_home() const { return launches_at_home >= 3; }
  void note_host_use() {
    if (launches_since_host != 0) launches_between_host = launches_since_host;
    launches_since_host = updates_since_host = 0;
  }

  /// Whether the host can be expected to use it after the next launch.
  bool returns() const { return launches_since_host + 1 == launches_between_host; }
  /// Whether the next launch should send its results to the host copy as they come.
  bool writes_back() const { return always_read || (read_in_place && returns()); }
};

} // namespace clcl::exec
