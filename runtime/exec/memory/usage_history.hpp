#pragma once

#include <algorithm>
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
  /// Whether the host reads it in the host copy, and not into memory of its own.
  bool read_in_place = false;
  /// Whether the results of every launch are known to be wanted there.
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
    launches_since_host = 0;
  }

  /// The launches, this one included, that can be expected before the host uses it. A streak that
  /// has outlasted the last one is taken to be half over.
  double horizon() const {
    if (launches_since_host < launches_between_host)
      return launches_between_host - launches_since_host;
    return std::min(launches_since_host + 1, 1000U);
  }
  /// Whether the next launch should send its results to the host copy as they come.
  bool writes_back() const {
    return always_read || (read_in_place && launches_since_host + 1 == launches_between_host);
  }
};

} // namespace clcl::exec
