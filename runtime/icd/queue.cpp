#include "icd/queue.hpp"

#include "exec/transfers/marker.hpp"

#include <algorithm>

namespace clcl::icd {
namespace {

/// A program that times commands and never waits has the finished ones cleared at this interval.
constexpr std::size_t timelines_between_sweeps = 256;

std::size_t next_queue_number() {
  static std::atomic<std::size_t> next = 0;
  return next++;
}

} // namespace

Queue::Queue(std::shared_ptr<Context> owner, Device &target, cl_command_queue_properties bits,
             std::vector<cl_queue_properties> given)
    : context(std::move(owner)), device(target), member(context->member_for(target)), flags(bits),
      properties(std::move(given)), number_(next_queue_number()) {
  const exec::Lock lock(context->mutex());
  while (!context->lanes.insert(lane_).second) ++lane_;
  exec::Engine &engine = *context->engine;
  for (std::size_t i = 0; i < engine.size() && (profiling() || engine.recorder().tracing()); ++i)
    engine.device(i).lane(lane_).time_all();
}

Queue::~Queue() {
  const exec::Lock lock(context->mutex());
  context->lanes.erase(lane_);
  for (const auto &open : open_timelines_) open.second->close();
}

Queue::Enqueuing::Enqueuing(Queue &queue, const Request &request)
    : command{{.blocking = request.blocking,
               .awaited = request.events.result != nullptr,
               .lane = queue.lane_,
               .device = queue.member},
              &queue.commands_},
      queue_(queue), request_(request) {
  const auto [count, list, result] = request.events;
  require((count == 0) == (list == nullptr), CL_INVALID_EVENT_WAIT_LIST);
  for (cl_event handle : std::span(list, count)) {
    const Event &earlier = Event::from(handle, CL_INVALID_EVENT_WAIT_LIST);
    require(earlier.context == queue.context, CL_INVALID_CONTEXT);
    waits_.push_back(&earlier.receipt);
  }
  command.waits = waits_;
  const bool is_barrier = request.type == CL_COMMAND_BARRIER;
  if (!queue.in_order()) {
    command.in_order = count == 0 && (is_barrier || request.type == CL_COMMAND_MARKER);
    const exec::Lock lock(queue.context->mutex());
    command.barrier = &(barrier_ = queue.barrier_);
  }
  if (request.blocking || is_barrier) command.receipt = &receipt_;

  exec::Recorder &recorder = queue.context->engine->recorder();
  if (result == nullptr && !recorder.tracing()) return;
  event_ = std::make_shared<Event>(queue.context, queue.shared_from_this(), request.type);
  event_->number = ++queue.events_;
  command.receipt = &event_->receipt;
  if (!queue.profiling() && !recorder.tracing()) return;
  command.placement.timekeeper = event_->timeline =
      std::make_shared<Timeline>(recorder, request.name, queue.number_);
}

void Queue::Enqueuing::link_timeline() {
  const std::shared_ptr<Timeline> &timeline = event_->timeline;
  for (cl_event handle : std::span(request_.events.wait_list, request_.events.count))
    timeline->follow(Event::from(handle).timeline);
  exec::Lock lock(queue_.context->mutex());
  if (command.in_order) timeline->follow(std::exchange(queue_.last_timeline_, timeline));
  queue_.open_timelines_.emplace_back(event_->receipt.done, timeline);
  if (queue_.open_timelines_.size() % timelines_between_sweeps != 0) return;
  lock.unlock();
  queue_.close_timelines(timelines_between_sweeps / 2);
}

void Queue::Enqueuing::conclude() {
  if (request_.type == CL_COMMAND_BARRIER && !queue_.in_order()) {
    const exec::Lock lock(queue_.context->mutex());
    queue_.barrier_ = command.receipt->done;
  }
  if (event_ && event_->timeline) link_timeline();
  if (request_.blocking) {
    queue_.order().wait(*command.receipt);
    if (event_) event_->wait();
  }
  if (request_.events.result != nullptr) *request_.events.result = event_->hand_out();
}

void Queue::enqueue_marker(const Request &request) {
  enqueue(request, [&](const exec::Command &command) {
    exec::Marker marker(context->engine, profiling() && request.events.result != nullptr);
    order().submit(marker, command);
  });
}

void Queue::close_timelines(std::size_t kept) {
  const exec::Lock lock(context->mutex());
  if (open_timelines_.size() <= kept) return;
  auto end = open_timelines_.end() - std::ptrdiff_t(kept);
  const auto closable = [](const auto &open) { return !open.second->awaits_query(); };
  // The times of a program that keeps its events stay with the driver until it asks.
  if (!closable(end[-1])) end = std::find_if_not(open_timelines_.begin(), end, closable);
  for (auto count = end - open_timelines_.begin();
       count-- != 0 && order().poll(open_timelines_.front().first); open_timelines_.pop_front())
    open_timelines_.front().second->close();
}

void Queue::finish() {
  order().wait(order().copy(commands_));
  if (events_ == 0) return;
  close_timelines(0);
  await_callbacks(nullptr);
}

void Queue::after_issue(const exec::Frontier &commands, std::function<void()> task) {
  order().when_issued(commands, [this, task = std::move(task)]() mutable {
    // The task may hold the last reference to objects that must not end under the engine's mutex.
    const auto kept = new std::function<void()>(std::move(task));
    try {
      watcher_.post([kept] { (*std::unique_ptr<std::function<void()>>(kept))(); });
    } catch (const std::exception &error) {
      exec::warn(std::string(error.what()) + "; an event's callbacks will not be called");
    }
  });
}

void Queue::watch(const std::shared_ptr<Event> &event) {
  {
    const exec::Lock lock(context->mutex());
    watched_.insert(event->number);
  }
  after_issue(event->receipt.done, [this, event] {
    event->wait();
    event->call_back();
    const exec::Lock lock(context->mutex());
    watched_.erase(watched_.find(event->number));
    context->changed.notify_all();
  });
}

// Programs tend to assume that callbacks have run when a wait returns. The specification does not
// promise it, and a callback may need a lock that the waiting thread holds, so patience is limited.
void Queue::await_callbacks(const Event *last) {
  const std::uint64_t number = last != nullptr ? last->number : events_.load();
  exec::Lock lock(context->mutex());
  if (watched_.empty() || watcher_.is_current()) return;
  context->changed.wait_for(lock, std::chrono::milliseconds(100), [&]() REQUIRES(context_mutex) {
    return in_order() || last == nullptr ? watched_.empty() || *watched_.begin() > number
                                         : !watched_.contains(number);
  });
}

void Queue::abandon() {
  exec::Receipt all{order().copy(commands_)};
  if (order().poll(all.done)) return close_timelines(0);
  after_issue(all.done, [self = shared_from_this(), all] {
    try {
      self->order().wait(all, false);
    } catch (const exec::Error &) {
      // An event, or the next use of the results, tells of it.
    }
    self->close_timelines(0);
  });
}

} // namespace clcl::icd
