#pragma once

#include "exec/devices/lane.hpp"
#include "exec/system/host_memory.hpp"
#include "plan/rounds.hpp"

#include <algorithm>

namespace clcl::exec {

constexpr bool overlap(Range a, Range b) {
  return std::max(a.begin, b.begin) < std::min(a.end, b.end);
}

/// The commands that may still be using one allocation of a device: on each lane the last that
/// reads it and the last that writes it, each with the hull of what those up to it touch.
class Uses {
public:
  void add(Completion completion, Range range, bool writes) {
    if (completion.lane == nullptr) return;
    const auto found = find(completion.lane, writes);
    if (found == uses_.end()) return uses_.push_back({completion, range, writes});
    found->hull = found->over() ? range : plan::cover(found->hull, range);
    found->last.sequence = std::max(found->last.sequence, completion.sequence);
  }

  /// The number of the lane's last use of this kind, or null. It moves when the uses change.
  Sequence *last(const Lane &lane, bool writes) {
    const auto found = find(&lane, writes);
    return found != uses_.end() ? &found->last.sequence : nullptr;
  }

  /// Adds to `fence` what a new use of `range` has to wait for.
  void collect(Range range, bool writes, Fence &fence) const {
    for (const Use &use : uses_)
      if ((writes || use.writes) && overlap(use.hull, range) && !use.over()) fence.add(use.last);
  }

  /// Forgets the commands that have ended, and returns the hull of what failed ones were to write.
  Range forget_ended() {
    Range spoiled;
    std::erase_if(uses_, [&](const Use &use) {
      if (use.last.lane->busy(use.last.sequence)) return false;
      if (use.writes && !use.over()) spoiled = plan::cover(spoiled, use.hull);
      return true;
    });
    return spoiled;
  }

private:
  struct Use {
    Completion last;
    Range hull;
    bool writes;

    bool over() const { return last.lane->reached(last.sequence); }
  };
  std::vector<Use>::iterator find(const Lane *lane, bool writes) {
    return std::ranges::find_if(
        uses_, [&](const Use &use) { return use.last.lane == lane && use.writes == writes; });
  }

  std::vector<Use> uses_;
};

} // namespace clcl::exec
