// The half of `Order` that runs commands and waits for them.
#include "exec/order/order.hpp"

#include <algorithm>
#include <cassert>

namespace clcl::exec {
namespace {

/// The threads for deferred commands, besides one for each that was held back.
constexpr unsigned most_workers = 8;
/// How far back a waiting thread looks for a command that it could run itself.
constexpr unsigned longest_search = 16;

/// Comes after all earlier commands.
class Drain final : public Operation {
  void add_claims(std::vector<Claim> &claims) override {
    claims.push_back(Claim::on_all(Claim::Everything, true));
  }
  void run(Turn &) override {}
};

} // namespace

Fence Turn::earlier(Device &device) const {
  if (after_ == nullptr || !placement.lane) return device.issued();
  Fence own;
  after_->for_each([&](Lane &lane, Sequence sequence) {
    if (&lane.device() == &device) own.add(Completion{&lane, sequence});
  });
  return own;
}

void Turn::be_alone() {
  if (std::exchange(alone_, true)) return;
  ++order_.alone_;
  ++order_.stepped_aside_;
  order_.monitor_->changed.notify_all();
  order_.monitor_->changed.wait(
      lock, [&]() ENGINE_LOCKED { return order_.turns_.size() == order_.stepped_aside_; });
  --order_.stepped_aside_;
}

void Turn::uses_host(const Claim &claim, Completion completion) {
  order_.add_flight(claim, completion);
}

void Order::take(Turn &turn, Operation &operation) {
  Pending *const command = turn.pending_.get();
  if (command != nullptr) {
    command->state_ = State::Running;
    if (command->prerequisite_ && command->prerequisite_->failure_) return;
    if (const Fence flights = flights_in_way(operation); !flights.reached()) {
      const Unlocked unlocked(turn.lock);
      flights.wait_ignoring_errors();
    }
    monitor_->changed.wait(turn.lock, [&]() ENGINE_LOCKED { return alone_ == 0; });
  }
  turn.operation_ = &operation;
  turns_.push_back(&turn);
  const auto &told = turn.placement.timekeeper;
  const Time start = told ? now() : 0;
  const auto end = [&]() ENGINE_LOCKED {
    assert(turn.lock.owns_lock());
    std::erase(turns_, &turn);
    if (alone_ != 0) monitor_->changed.notify_all();
    alone_ -= turn.alone_ ? 1 : 0;
    if (told) told->ran_on_host({start, now()});
  };
  try {
    operation.run(turn);
  } catch (...) {
    end();
    throw;
  }
  end();
}

void Order::run_in_background(Operation &operation) {
  Lock lock(monitor_->mutex());
  if (alone_ != 0) return;
  const Placement placement;
  Turn turn(*this, lock, placement);
  // With a record of its own, it is never given claims.
  turn.pending_ = std::make_shared<Pending>();
  const std::unique_ptr<std::size_t, void (*)(std::size_t *)> counted(
      &++background_, [](std::size_t *count) { --*count; });
  take(turn, operation);
}

void Order::execute(Lock &lock, Pending &command) {
  command.state_ = State::Running;
  Turn turn(*this, lock, command.placement_);
  turn.pending_ = command.self_;
  try {
    if (!command.failure_) take(turn, *command.operation_);
  } catch (...) {
    command.failure_ = current_error();
    command.unreported_ = true;
    command.operation_->lose_results();
  }
  command.done_.fence_.add(turn.fence);
  {
    const Unlocked unlocked(lock);
    // The program's flush may have come before the command got this far.
    turn.fence.flush();
    // Whoever waits for the command may free a buffer's memory at once. This may also be the end of
    // the engine.
    const bool outer = std::exchange(destroying, true);
    command.owned_.reset();
    destroying = outer;
  }
  mark_issued(command);
}

void Order::work(Lock &lock) {
  while (!ready_.empty()) {
    Pending &next = *ready_.front();
    ready_.pop_front();
    spawn_workers();
    execute(lock, next);
  }
}

void Order::spawn_workers() try {
  while (idle_workers_ < ready_.size() &&
         (workers_ < most_workers || ready_[idle_workers_]->held_)) {
    spawn([self = shared_from_this()] {
      Lock lock(self->monitor_->mutex());
      --self->idle_workers_;
      self->work(lock);
      --self->workers_;
    });
    ++workers_;
    ++idle_workers_;
  }
} catch (const std::system_error &) {
  // The threads that there are do it all.
}

void Order::wake(Lock &lock) {
  spawn_workers();
  if (workers_ == 0) work(lock);
}

void Order::await(Lock &lock, Pending &command, State state) {
  if (command.state_ < state) dispatch_(true);
  while (command.state_ < state) {
    Pending *next = &command;
    for (unsigned step = 0; next != nullptr && next->state_ != State::Ready; ++step)
      next = step == longest_search                                     ? nullptr
             : next->state_ == State::Blocked                           ? next->blocker_.get()
             : next->state_ == State::Issued && state == State::Settled ? next->predecessor_.get()
                                                                        : nullptr;
    // A command that is held back starts after those that were held back before it.
    if (next == nullptr && command.held_ && workers_ == 0 && !ready_.empty()) next = ready_.front();
    if (next != nullptr && next->owned_) {
      std::erase(ready_, next);
      spawn_workers();
      execute(lock, *next);
      continue;
    }
    wake(lock);
    if (command.state_ < state) command.changed_.wait(lock);
  }
  wake(lock);
}

Frontier Order::settled(Lock &lock, const Frontier &frontier) {
  Frontier all = frontier;
  for (const Shared &command : all.pending_) await(lock, *command, State::Settled);
  absorb(all);
  return all;
}

Frontier Order::copy(Frontier &queue) {
  const Lock lock(monitor_->mutex());
  absorb(queue);
  return queue;
}

void Order::wait(const Frontier &frontier) { wait({frontier, nullptr}); }

void Order::wait(const Receipt &receipt, bool tells) {
  if (receipt.done.pending_.empty()) return receipt.done.fence_.wait();
  Lock lock(monitor_->mutex());
  const Frontier all = settled(lock, receipt.done);
  {
    const Unlocked unlocked(lock);
    all.fence_.wait_ignoring_errors();
  }
  if (const Shared &own = receipt.pending; own && own->failure_) {
    own->unreported_ = own->unreported_ && !tells;
    throw Error(*own->failure_);
  }
  report(all, tells);
  lock.unlock();
  all.fence_.wait();
}

bool Order::poll(const Frontier &frontier) {
  if (frontier.pending_.empty()) return frontier.fence_.poll();
  Frontier all = frontier;
  {
    const Lock lock(monitor_->mutex());
    dispatch(true);
    if (!std::ranges::all_of(all.pending_,
                             [](auto &one) ENGINE_LOCKED { return one->state_ == State::Settled; }))
      return false;
    absorb(all);
  }
  return all.fence_.poll();
}

bool Order::gated(const Frontier &frontier) {
  if (frontier.pending_.empty()) return false;
  const Lock lock(monitor_->mutex());
  return std::ranges::any_of(frontier.pending_,
                             [](auto &one) ENGINE_LOCKED { return one->state_ == State::Gated; });
}

void Order::when_issued(const Frontier &frontier, std::function<void()> action) {
  const Lock lock(monitor_->mutex());
  dispatch(true);
  const Shared watcher = make_pending(frontier);
  watcher->on_settled_ = std::move(action);
  if (watcher->gated_by_ == 0) enter(*watcher);
}

void Order::flush() {
  Lock lock(monitor_->mutex());
  dispatch_(true);
  wake(lock);
}

void Order::drain() {
  Drain drain;
  Frontier own;
  submit(drain, {.queue = &own});
}

void Order::finish() {
  require_usable(birthplace_);
  Lock lock(monitor_->mutex());
  const Frontier all = settled(lock, unqueued_);
  {
    const Unlocked unlocked(lock);
    all.fence_.wait_ignoring_errors();
  }
  absorb(unqueued_);
  std::exchange(unqueued_.fence_, {}).for_each([&](Lane &lane, Sequence sequence) ENGINE_LOCKED {
    if (lane.busy(sequence)) unqueued_.fence_.add(Completion{&lane, sequence});
  });
  report(all, true);
  lock.unlock();
  all.fence_.wait();
}

} // namespace clcl::exec
