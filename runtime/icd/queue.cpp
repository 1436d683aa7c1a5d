#include "icd/queue.hpp"

#include <algorithm>
#include <ranges>

namespace clcl::icd {
namespace {

/// A program that takes events and never waits has the finished ones cleared at this interval.
constexpr std::size_t events_between_sweeps = 256;

std::size_t next_queue_number() {
  static std::atomic<std::size_t> next = 0;
  return next++;
}

} // namespace

Queue::Queue(std::shared_ptr<Context> owner, Device &target, cl_command_queue_properties bits,
             std::vector<cl_queue_properties> given)
    : context(std::move(owner)), device(target), member(context->member_for(target)), flags(bits),
      properties(std::move(given)), number_(next_queue_number()) {}

bool Queue::idle() {
  const std::lock_guard lock(context->mutex);
  return unissued_.empty() && context->engine->reached(fence_);
}

void Queue::add_dependencies(const std::shared_ptr<Event> &event,
                             std::span<const cl_event> listed) {
  const auto depend = [&](Event &earlier, bool named) {
    if (earlier.issued) return event->inherit(earlier, named);
    earlier.dependents.push_back({event, named});
    ++event->unissued_dependencies;
  };
  for (cl_event handle : listed) {
    Event &earlier = Event::from(handle);
    depend(earlier, true);
    if (event->timeline && earlier.timeline && earlier.queue.get() != this)
      event->timed_after.push_back(earlier.shared_from_this());
  }

  const bool in_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  const bool after_all =
      listed.empty() && (event->type == CL_COMMAND_MARKER || event->type == CL_COMMAND_BARRIER);
  for (const std::shared_ptr<Event> &earlier : std::views::reverse(unissued_)) {
    const bool blocks = in_order || earlier->type == CL_COMMAND_BARRIER;
    if (blocks || after_all) depend(*earlier, false);
    if (in_order || (blocks && !after_all)) break;
  }
}

void Queue::enqueue_event(const Request &request, Work work) {
  const auto [count, list, result] = request.events;
  require((count == 0) == (list == nullptr), CL_INVALID_EVENT_WAIT_LIST);
  const std::span listed(list, count);
  for (cl_event handle : listed)
    require(Event::from(handle, CL_INVALID_EVENT_WAIT_LIST).context == context, CL_INVALID_CONTEXT);

  const auto event = std::make_shared<Event>(context, shared_from_this(), request.type);
  event->work = std::move(work);
  if (exec::Recorder &recorder = context->engine->recorder();
      recorder.tracing() || (profiling() && result != nullptr))
    event->timeline = std::make_shared<Timeline>(recorder, std::string(request.name), number_);

  std::unique_lock lock(context->mutex);
  add_dependencies(event, listed);
  unissued_.push_back(event);
  ++unissued_count_;
  if (event->unissued_dependencies == 0) {
    std::optional<cl_int> status;
    if (request.pace != Pace::Slow && !event->doomed) {
      lock.unlock();
      status = issue(event, request.pace == Pace::Quick);
      require(status.value_or(CL_SUCCESS) == CL_SUCCESS, status.value_or(CL_SUCCESS));
      lock.lock();
    }
    if (!status) dispatch(event);
  }
  if (request.pace == Pace::Blocking) {
    context->changed.wait(lock, [&] { return event->issued; });
    complete(*event, lock);
    const cl_int unreported = event->doomed ? CL_SUCCESS : unreported_.exchange(CL_SUCCESS);
    const cl_int status = event->status < 0 ? event->status : unreported;
    require(status == CL_SUCCESS, status);
  }
  if (result != nullptr) *result = event->hand_out();
}

void Queue::dispatch(std::shared_ptr<Event> event) {
  dispatcher_.post([this, event = std::move(event)] { issue(event, false); });
}

std::optional<cl_int> Queue::issue(const std::shared_ptr<Event> &event, bool may_decline) {
  exec::Command command{.awaited = true, .device = member, .may_decline = may_decline};
  if (event->timeline)
    command.on_device_time = [timeline = event->timeline](exec::Interval interval) {
      timeline->ran_on_device(interval);
    };
  const exec::Time start = event->timeline ? exec::now() : 0;
  cl_int status = event->doomed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
  if (!event->doomed)
    status = dispatcher_.is_current() ? unreported_.load() : unreported_.exchange(CL_SUCCESS);
  try {
    if (status == CL_SUCCESS) event->work(command);
  } catch (...) {
    status = current_code();
  }
  if (command.declined) return std::nullopt;
  if (event->timeline) event->timeline->ran_on_host({start, exec::now()});
  event->work = nullptr;

  std::unique_lock lock(context->mutex);
  unissued_.erase(std::ranges::find(unissued_, event));
  fence_.add(event->fence);
  fence_.add(command.fence);
  event->fence = fence_;
  // When a command starts to run is not known, and it must not seem to before those it waits for.
  event->status = status < 0 ? status : CL_SUBMITTED;
  if (status == CL_SUCCESS) in_flight_.push_back(event);
  if (status < 0 && !event->doomed && dispatcher_.is_current()) {
    if (unreported_.exchange(status) == CL_SUCCESS) ++failures_;
    event->failure = failures_;
  }
  --unissued_count_;
  event->release_dependents();
  if (!event->callbacks.empty() || references() == 0) watch(event);

  if (status == CL_SUCCESS && context->engine->reached(fence_)) {
    retire(event.get(), CL_COMPLETE, lock);
  } else if (!in_flight_.empty() && in_flight_.size() % events_between_sweeps == 0) {
    const std::shared_ptr<Event> older = in_flight_[in_flight_.size() / 2];
    lock.unlock();
    poll(*older);
  } else if (dispatcher_.is_current() && unissued_.empty()) {
    // The program's clFlush may have come before the command got this far.
    lock.unlock();
    context->engine->flush();
  }
  return status;
}

void Queue::issued_unobserved(const exec::Fence &fence, Pace pace) {
  std::unique_lock lock(context->mutex);
  fence_.add(fence);
  if (pace == Pace::Blocking) await_issued(lock);
}

void Queue::close_timeline(Event &event, std::vector<std::shared_ptr<Event>> &retired) {
  exec::Time earliest = last_end_;
  for (std::shared_ptr<Event> &earlier : std::exchange(event.timed_after, {})) {
    if (event.status == CL_COMPLETE) earlier->queue->end_through(*earlier, CL_COMPLETE, retired);
    earliest = std::max(earliest, earlier->timeline->with([](const exec::CommandRecord &times) {
      return times.run.end;
    }));
    retired.push_back(std::move(earlier));
  }
  // A command on the host may have overtaken an unrelated one on a device, and each device's clock
  // is matched to the host's with some error.
  event.timeline->with([&](exec::CommandRecord &times) {
    times.run.start = std::max({times.run.start, times.submitted, earliest});
    last_end_ = times.run.end = std::max(times.run.end, times.run.start + 1);
    if (times.callback.end == 0)
      times.callback.start = times.callback.end = std::max(last_end_, exec::now());
  });
}

void Queue::end_through(const Event &last, cl_int status,
                        std::vector<std::shared_ptr<Event>> &retired) {
  while (last.status > CL_COMPLETE) {
    Event &event = *retired.emplace_back(std::move(in_flight_.front()));
    in_flight_.pop_front();
    event.status = status;
    if (event.timeline) close_timeline(event, retired);
  }
}

void Queue::retire(const Event *last, cl_int status, std::unique_lock<std::mutex> &lock) {
  std::vector<std::shared_ptr<Event>> retired;
  end_through(*last, status, retired);
  lock.unlock();
  retired.clear();
  lock.lock();
}

void Queue::complete(Event &event, std::unique_lock<std::mutex> &lock) {
  if (event.status <= CL_COMPLETE) return;
  lock.unlock();
  cl_int status = CL_COMPLETE;
  try {
    context->engine->wait(event.fence);
  } catch (...) {
    status = current_code();
  }
  lock.lock();
  retire(&event, status, lock);
}

void Queue::poll(Event &event) {
  std::unique_lock lock(context->mutex);
  if (!event.issued || event.status <= CL_COMPLETE) return;
  lock.unlock();
  if (!context->engine->poll(event.fence)) return;
  lock.lock();
  complete(event, lock);
}

void Queue::watch(std::shared_ptr<Event> event) {
  watched_.push_back(event.get());
  watcher_.post([this, event = std::move(event)] {
    std::unique_lock lock(context->mutex);
    complete(*event, lock);
    lock.unlock();
    event->call_back();
    lock.lock();
    watched_.pop_front();
    context->changed.notify_all();
  });
}

// Programs tend to assume that callbacks have run when a wait returns. The specification does not
// promise it, and a callback may need a lock that the waiting thread holds, so patience is limited.
void Queue::await_callbacks(std::unique_lock<std::mutex> &lock) {
  if (watched_.empty() || watcher_.is_current()) return;
  context->changed.wait_for(lock, std::chrono::milliseconds(100), [&] {
    return watched_.empty() || watched_.front()->status > CL_COMPLETE;
  });
}

void Queue::await_issued(std::unique_lock<std::mutex> &lock) {
  const exec::Fence fence = fence_;
  std::shared_ptr<Event> last = in_flight_.empty() ? nullptr : in_flight_.back();
  const cl_int unreported = unreported_.exchange(CL_SUCCESS);
  lock.unlock();
  context->engine->wait(fence);
  if (last) last->wait();
  require(unreported == CL_SUCCESS, unreported);
}

void Queue::await_dispatch(const std::function<bool()> &give_up) {
  if (unissued_count_ == 0) return;
  std::vector<std::shared_ptr<Event>> waiting;
  std::unique_lock lock(context->mutex);
  if (give_up()) return;
  waiting.assign(unissued_.rbegin(), unissued_.rend());
  for (const auto &event : waiting)
    context->changed.wait(lock, [&] { return event->issued || give_up(); });
}

void Queue::catch_up() {
  await_dispatch([&] { return context->open_user_events != 0 || dispatcher_.is_current(); });
}

void Queue::finish() {
  await_dispatch([] { return false; });
  std::unique_lock lock(context->mutex);
  await_callbacks(lock);
  await_issued(lock);
}

void Queue::seen(const Event &event) {
  if (event.failure != 0 && event.failure == failures_) unreported_ = CL_SUCCESS;
}

void Queue::abandon() {
  if (!in_flight_.empty()) watch(in_flight_.back());
}

} // namespace clcl::icd
