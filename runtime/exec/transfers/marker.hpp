#pragma once

#include "exec/order/operation.hpp"

namespace clcl::exec {

/// A command that does nothing but come after others.
class Marker final : public Operation {
public:
  /// One that is `timed` waits until all earlier commands have reached their devices.
  explicit Marker(std::shared_ptr<Members> members, bool timed = false)
      : members_(std::move(members)), timed_(timed) {}

  void add_claims(std::vector<Claim> &claims) override {
    if (timed_) claims.push_back(Claim::on_all(Claim::Everything, true));
  }
  bool defers(const Placement &placement, bool blocked) override {
    return blocked && !placement.blocking;
  }
  std::unique_ptr<Operation> detach() override { return std::make_unique<Marker>(*this); }

  /// Programs time a stretch of commands between two markers, and have another queue start at one,
  /// so a marker that is awaited goes to the devices that are still at work.
  void run(Turn &turn) override ENGINE_LOCKED {
    const Unlocked unlocked(turn.lock);
    for (std::size_t i = 0; turn.placement.awaited && i < members_->size(); ++i) {
      Lane &lane = turn.lane(members_->device(i));
      if (turn.placement.device.value_or(i) != i || !lane.busy() || lane.device().failed())
        continue;
      if (timed_)
        turn.fence.add(lane.submit("a marker", turn.watch(), lane.device().cl().clEnqueueMarker));
      else
        lane.mark();
    }
  }

private:
  std::shared_ptr<Members> members_;
  bool timed_;
};

} // namespace clcl::exec
