#pragma once

#include "plan/merge_plan.hpp"

#include <deque>

namespace clcl::plan {

/// Hands the pieces of a plan to devices as they become free. Not thread-safe.
class Dispenser {
public:
  /// With `group_seconds`, each device's predicted time for one work-group, a device that has run
  /// out takes pieces from the end of another's share if it would finish them sooner.
  Dispenser(std::span<const Piece> pieces, std::size_t devices,
            std::vector<double> group_seconds = {});

  /// The index of the next piece for `device`. It takes another's only if `reachable` allows.
  std::optional<std::size_t> next(std::size_t device,
                                  const std::function<bool(const Piece &)> &reachable);
  /// Takes away the pieces that wait for `device`.
  std::vector<std::size_t> withdraw(std::size_t device);
  /// Takes away the pieces that wait for whichever device is free.
  std::vector<std::size_t> withdraw_common();
  /// Whether a piece is waiting for a particular device.
  bool reserved() const;

private:
  struct Share {
    std::deque<std::size_t> pieces;
    std::uint64_t groups = 0; ///< In `pieces`.
    bool started = false;
  };
  std::size_t take(Share &share, bool last);

  std::span<const Piece> pieces_;
  std::vector<double> group_seconds_;
  std::vector<Share> shares_;
  Share common_;
};

} // namespace clcl::plan
