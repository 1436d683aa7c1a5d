// The half of `Order` that takes commands and finds what they have to wait for.
#include "exec/order/order.hpp"

#include "plan/tuning.hpp"

#include <algorithm>
#include <cassert>
#include <list>

namespace clcl::exec {
namespace {

constexpr std::size_t most_live = 16384;
constexpr std::uint64_t most_orphaned_bytes = 16 << 20;
/// Past this many, a frontier's pending commands are replaced by one that stands for all.
constexpr std::size_t widest_frontier = 8;

Error doom() {
  return {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event in the wait list has failed"};
}

} // namespace

Order::Order(const Memories &memories, std::function<void(bool)> dispatch)
    : memories_(memories), monitor_(memories.monitor()), dispatch_(std::move(dispatch)),
      claims_([](const Pending &command) ENGINE_LOCKED { return command.state_ < State::Issued; }) {
}

void Order::merge(Frontier &into, const Frontier &other) {
  into.fence_.add(other.fence_);
  for (const Shared &command : other.pending_)
    if (std::ranges::find(into.pending_, command) == into.pending_.end())
      into.pending_.push_back(command);
}

void Order::absorb(Frontier &frontier) {
  if (frontier.pending_.empty()) return;
  Frontier rest;
  for (const Shared &command : frontier.pending_) {
    if (command->state_ == State::Settled) merge(rest, command->done_);
    if (command->state_ != State::Settled || command->unreported_) rest.pending_.push_back(command);
  }
  std::erase_if(rest.pending_, [](const Shared &one) ENGINE_LOCKED {
    return one->state_ == State::Settled && !one->unreported_;
  });
  frontier.pending_.clear();
  merge(frontier, rest);
}

void Order::report(const Frontier &frontier, bool tells) {
  for (const Shared &command : frontier.pending_)
    if (command->unreported_) {
      command->unreported_ = !tells;
      throw Error(*command->failure_);
    }
}

void Order::submit(Operation &operation, const Command &command) {
  require_usable(birthplace_);
  Lock lock(monitor_->mutex());
  Frontier &queue = command.queue != nullptr ? *command.queue : unqueued_;
  absorb(queue);
  if (command.queue == nullptr) report(queue, true);
  Frontier after;
  if (command.queue != nullptr && command.in_order) after = queue;
  if (command.barrier != nullptr) merge(after, *command.barrier);
  bool simple = command.prerequisite == nullptr || !command.prerequisite->pending;
  for (const Receipt *earlier : command.waits) {
    merge(after, earlier->done);
    simple = simple && !(earlier->pending && earlier->pending->failure_);
  }
  absorb(after);

  // With nothing else going on, the command needs no record unless it is deferred.
  if (!simple || !idle() || alone_ != 0 || !after.pending_.empty() ||
      !flights_in_way(operation).reached() || operation.defers(command.placement, false))
    return submit_pending(lock, operation, command, queue, after);
  Turn turn(*this, lock, command.placement);
  turn.after_ = &after.fence_;
  const auto end_turn = [&]() ENGINE_LOCKED {
    if (turn.pending_) mark_issued(*turn.pending_), wake(lock);
  };
  try {
    take(turn, operation);
  } catch (...) {
    end_turn();
    throw;
  }
  after.fence_.add(turn.fence);
  publish(command, queue, std::move(after), nullptr);
  end_turn();
}

void Order::publish(const Command &command, Frontier &queue, Frontier done, Shared pending) {
  // A pending command stands for all that it comes after.
  if (pending && command.queue != nullptr && command.in_order) queue.pending_.clear();
  merge(queue, done);
  if (queue.pending_.size() > widest_frontier) {
    const Shared all = make_pending(queue);
    queue.pending_ = {all};
    if (all->gated_by_ == 0) enter(*all);
  }
  if (command.receipt != nullptr) *command.receipt = {std::move(done), std::move(pending)};
}

Order::Shared Order::make_pending(const Frontier &frontier) {
  auto command = std::make_shared<Pending>();
  command->self_ = command;
  command->done_.fence_ = frontier.fence_;
  for (const Shared &earlier : frontier.pending_) {
    if (earlier->state_ == State::Settled) {
      command->done_.pending_.push_back(earlier);
      merge(command->done_, earlier->done_);
      continue;
    }
    earlier->successors_.push_back(command.get());
    command->predecessor_ = earlier;
    ++command->unsettled_;
    command->gated_by_ += earlier->state_ == State::Gated ? 1 : 0;
  }
  return command;
}

bool Order::backed_up(const Operation &operation) const {
  return !destroying &&
         (live_ >= (operation.is_brief() ? plan::tuning.most_live_if_brief : most_live) ||
          memories_.orphaned_bytes > most_orphaned_bytes);
}

void Order::submit_pending(Lock &lock, Operation &operation, const Command &command,
                           Frontier &queue, const Frontier &after) {
  const Shared own = make_pending(after);
  own->placement_ = command.placement;
  own->operation_ = &operation;
  for (const Receipt *earlier : command.waits)
    if (earlier->pending) own->required_.push_back(earlier->pending);
  if (command.prerequisite != nullptr) own->prerequisite_ = command.prerequisite->pending;
  Frontier done;
  done.pending_ = {own};
  const bool gated = own->gated_by_ != 0;
  // This call counts as a blocker, so that no thread starts the command before it has been
  // detached.
  own->blocked_by_ = 1;
  if (!gated) enter(*own);
  publish(command, queue, std::move(done), own);

  std::exception_ptr refusal;
  try {
    const Fence flights = gated || own->failure_ ? Fence() : flights_in_way(operation);
    const bool blocked = own->blocked_by_ > 1 || alone_ != 0 || flights.blocks();
    const bool defers = gated || (own->failure_ && own->failure_->code() == doom().code())
                            ? !command.placement.blocking
                            : !own->failure_ && !backed_up(operation) &&
                                  operation.defers(command.placement, blocked);
    if (defers) own->operation_ = (own->owned_ = operation.detach()).get();
    if (defers && !gated && !own->awaits_host_ && flights.reached()) {
      const Unlocked unlocked(lock);
      own->operation_->capture();
    }
  } catch (...) {
    refusal = std::current_exception();
    own->failure_ = current_error();
  }
  if (--own->blocked_by_ == 0 && own->state_ == State::Blocked) unblock(*own);
  if (own->owned_) {
    if (held_ != 0) dispatch_(false);
    wake(lock);
    if (refusal) std::rethrow_exception(refusal);
    return;
  }

  await(lock, *own, State::Ready);
  Turn turn(*this, lock, own->placement_);
  turn.pending_ = own;
  try {
    if (own->failure_) throw Error(*own->failure_);
    take(turn, operation);
  } catch (...) {
    if (!refusal) refusal = std::current_exception();
  }
  own->done_.fence_.add(turn.fence);
  mark_issued(*own);
  wake(lock);
  if (refusal) std::rethrow_exception(refusal);
}

void Order::register_running() {
  for (Turn *turn : turns_) {
    if (turn->pending_) continue;
    turn->pending_ = make_pending({});
    turn->pending_->operation_ = turn->operation_;
    turn->pending_->state_ = State::Running;
    add_claims(turn->pending_);
  }
}

void Order::add_claims(const Shared &command) {
  ++live_;
  scratch_.assign({Claim::on_all(Claim::Everything, false)});
  try {
    command->operation_->add_claims(scratch_);
  } catch (...) {
    command->failure_ = current_error();
    command->unreported_ = command->owned_ != nullptr;
  }
  for (const Claim &claim : scratch_)
    claims_.add(claim, command, [&](const Shared &earlier) ENGINE_LOCKED {
      command->awaits_host_ =
          command->awaits_host_ || (claim.space == Claim::HostMemory && !claim.writes);
      if (!earlier->dependents_.empty() && earlier->dependents_.back() == command.get()) return;
      earlier->dependents_.push_back(command.get());
      command->blocker_ = earlier;
      ++command->blocked_by_;
    });
}

void Order::enter(Pending &first) {
  register_running();
  for (std::list<Shared> entering{first.self_}; !entering.empty(); entering.pop_front()) {
    Pending &command = *entering.front();
    assert(command.state_ == State::Gated && command.gated_by_ == 0);
    command.state_ = State::Blocked;
    for (const Shared &required : command.required_)
      if (required->state_ < State::Issued) {
        required->dependents_.push_back(&command);
        command.blocker_ = required;
        ++command.blocked_by_;
      } else if (required->failure_) {
        command.failure_ = doom();
      }
    for (Pending *successor : command.successors_)
      if (--successor->gated_by_ == 0) entering.push_back(successor->self_);
    if (command.operation_ == nullptr) {
      command.state_ = State::Issued;
      settle(command);
      continue;
    }
    add_claims(entering.front());
    if (command.blocked_by_ == 0) unblock(command);
  }
}

void Order::unblock(Pending &command) {
  command.blocker_ = nullptr;
  for (const Shared &required : std::exchange(command.required_, {}))
    if (required->failure_) command.failure_ = doom();
  if (!command.owned_) {
    command.state_ = State::Ready;
    return command.changed_.notify_all();
  }
  if (!command.failure_ && !command.operation_->may_start(command)) {
    command.held_ = true;
    ++held_;
    return;
  }
  command.state_ = State::Ready;
  ready_.push_back(&command);
}

void Order::start(Pending &command) {
  assert(command.held_ && command.state_ == State::Blocked);
  --held_;
  command.state_ = State::Ready;
  ready_.push_front(&command);
}

void Order::dispatch(bool wanted) {
  dispatch_(wanted);
  spawn_workers();
}

void Order::mark_issued(Pending &command) {
  command.state_ = State::Issued;
  command.operation_ = nullptr;
  if (--live_ == 0) claims_.clear();
  for (Pending *dependent : std::exchange(command.dependents_, {}))
    if (--dependent->blocked_by_ == 0) unblock(*dependent);
  settle(command);
  if (held_ != 0) dispatch_(false);
}

void Order::settle(Pending &first) {
  if (first.unsettled_ != 0) return;
  for (std::vector<Pending *> settling{&first}; !settling.empty();) {
    const Shared command = std::move(settling.back()->self_);
    settling.pop_back();
    command->state_ = State::Settled;
    command->predecessor_ = command->prerequisite_ = nullptr;
    std::erase_if(command->done_.pending_,
                  [](const Shared &one) ENGINE_LOCKED { return !one->unreported_; });
    for (Pending *successor : std::exchange(command->successors_, {})) {
      merge(successor->done_, command->done_);
      if (command->unreported_) successor->done_.pending_.push_back(command);
      if (--successor->unsettled_ == 0 && successor->state_ == State::Issued)
        settling.push_back(successor);
    }
    command->changed_.notify_all();
    if (command->on_settled_) std::exchange(command->on_settled_, nullptr)();
  }
}

Fence Order::flights_in_way(Operation &operation) {
  Fence fence;
  if (flights_.empty() || !operation.uses_host_memory()) return fence;
  scratch_.clear();
  operation.add_claims(scratch_);
  for (const Claim &claim : scratch_)
    if (claim.space == Claim::HostMemory) collect_flights(claim, fence);
  return fence;
}

Fence Order::flights_over(const Storage &storage) {
  const Lock lock(monitor_->mutex());
  Fence fence;
  if (storage.host() != nullptr)
    collect_flights(Claim::on_host(storage.host(), storage.size(), true), fence);
  return fence;
}

void Order::collect_flights(const Claim &claim, Fence &fence) {
  for (auto next = flights_.lower_bound(claim.range.end);
       next != flights_.begin() && (--next)->second.end > claim.range.begin;)
    if (claim.writes || next->second.writes) fence.add(next->second.fence);
}

void Order::add_flight(const Claim &claim, Completion completion) {
  if (flights_.size() > 2 * swept_flights_ + 16) {
    std::erase_if(flights_, [](const auto &flight) { return flight.second.fence.reached(); });
    swept_flights_ = flights_.size();
  }
  std::uint64_t begin = claim.range.begin;
  Flight flight{claim.range.end, completion, claim.writes};
  for (auto next = flights_.lower_bound(claim.range.end);
       next != flights_.begin() && std::prev(next)->second.end > claim.range.begin;) {
    const auto node = flights_.extract(std::prev(next));
    if (node.mapped().fence.reached()) continue;
    begin = std::min(begin, node.key());
    flight.end = std::max(flight.end, node.mapped().end);
    flight.fence.add(node.mapped().fence);
    flight.writes = flight.writes || node.mapped().writes;
  }
  flights_.emplace(begin, std::move(flight));
}

Receipt Order::open_gate() {
  const Lock lock(monitor_->mutex());
  Receipt gate{{}, make_pending({})};
  gate.done.pending_ = {gate.pending};
  return gate;
}

void Order::close_gate(const Receipt &gate, cl_int status) {
  Lock lock(monitor_->mutex());
  if (status < 0) gate.pending->failure_ = Error(status, "a user event has failed");
  enter(*gate.pending);
  dispatch_(true);
  wake(lock);
}

} // namespace clcl::exec
