#pragma once

#include "exec/order/operation.hpp"

namespace clcl::exec {

/// A command that could not be issued at once, or a user event.
class Pending : public std::enable_shared_from_this<Pending> {
public:
  enum class State : std::uint8_t {
    Gated,   ///< A user event that it comes after is open, so it has made no claims yet.
    Blocked, ///< It conflicts with an earlier command, or its operation holds it back.
    Ready,
    Running,
    Issued,
    Settled, ///< All that the program ordered before it is issued too, so `done_` is final.
  };

  const Placement &placement() const { return placement_; }

private:
  friend Order;

  State state_ ENGINE_DATA = State::Gated;
  Placement placement_;
  Operation *operation_ = nullptr;   ///< Null if it only stands for those before it.
  std::unique_ptr<Operation> owned_; ///< Null if its caller is waiting to run it.
  bool held_ = false;                ///< Its operation has held it back.
  bool awaits_host_ = false; ///< Another command is yet to write host memory that it claims.

  // How many commands and user events this one is waiting for.
  unsigned gated_by_ = 0;
  unsigned blocked_by_ = 0;
  unsigned unsettled_ = 0;
  // The latest commands that this one waits for, which a waiting thread may run itself.
  std::shared_ptr<Pending> blocker_;
  std::shared_ptr<Pending> predecessor_;
  std::vector<std::shared_ptr<Pending>> required_; ///< It fails if one of them never ran.
  std::shared_ptr<Pending> prerequisite_;

  // What is waiting for it: in the program's order, and because of its claims.
  std::vector<Pending *> successors_ ENGINE_DATA;
  std::vector<Pending *> dependents_ ENGINE_DATA;
  std::function<void()> on_settled_;
  std::condition_variable changed_;

  Frontier done_ ENGINE_DATA;
  std::optional<Error> failure_ ENGINE_DATA;
  bool unreported_ ENGINE_DATA = false;
  std::shared_ptr<Pending> self_; ///< Until it is settled.
};

} // namespace clcl::exec
