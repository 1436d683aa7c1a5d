#include "exec/devices/lane.hpp"

#include "exec/devices/device.hpp"

#include <algorithm>
#include <cassert>

namespace clcl::exec {
namespace {

/// Past this many markers, a program that never waits has the finished ones cleared for it.
constexpr std::size_t markers_between_sweeps = 64;
/// A driver may spin while it waits, which on many threads would take the cores of all others.
constexpr unsigned most_spinning = 3;
constexpr Time spinning_time = 300'000;

cl_int status_of(cl_event event) {
  cl_int status = CL_QUEUED;
  const cl_int asked =
      ask_for(status, driver(event).clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  return asked != CL_SUCCESS ? asked : status;
}

} // namespace

Timer::operator Interval() const {
  if (!known_) known_ = device_->interval_of(event_.get(), enqueued_);
  return *known_;
}

Interval Timer::compiling() const {
  // No compiler is done sooner, and an idle driver starts a command much sooner.
  constexpr Time shortest_compilation = 10'000'000;
  const DeviceInfo &info = device_->info();
  if (!info.is_pocl() || info.remote) return {};
  const Time start = Interval(*this).start;
  Time delay = start - enqueued_;
  // With threads of its own, PoCL submits a command once the earlier ones are over.
  if (delay >= shortest_compilation && !info.runs_inline) {
    const auto stamp = [event = event_.get()](cl_profiling_info name) {
      return Time(query<cl_ulong>(driver(event).clGetEventProfilingInfo, event, name));
    };
    delay = std::min(delay, stamp(CL_PROFILING_COMMAND_START) - stamp(CL_PROFILING_COMMAND_SUBMIT));
  }
  return delay >= shortest_compilation ? Interval{start - delay, start} : Interval{};
}

void Watch::also_tell(TimeListener listener) {
  if (!listener) return;
  if (on_time)
    listener = [first = std::move(on_time), second = std::move(listener)](const Timer &time) {
      first(time), second(time);
    };
  on_time = std::move(listener);
}

Lane::~Lane() {
  if (current_ != nullptr && busy()) device_.cl().clFinish(current_);
}

Lane::Submission Lane::begin(Watch &watch) {
  Submission submission;
  device_.require_sound();
  switch_to(watch.timed() || times_all_ || !device_.info().is_local_gpu());
  // Others can then wait for the commands so far without waiting for this one.
  if (watch.load != 0 && !watch.continues && busy() && issued_ != lengthy_) require_event(issued_);
  // Only its event tells of a command that failed on a server.
  watch.event = watch.event || all_events_ || device_.info().remote;
  submission.timed_by_host = watch.timed() && device_.lacks_timers_;
  if (submission.timed_by_host) finish_queue();
  submission.queue = current_;
  submission.enqueued = watch.timed() ? now() : 0;
  return submission;
}

Completion Lane::end(std::string_view what, cl_int status, Submission &submission, Watch &watch) {
  if (status != CL_SUCCESS) {
    if (status == CL_DEVICE_NOT_AVAILABLE && watch.keep) keep_for_good(watch.keep);
    // A blocking call may be the only one to tell of an earlier command's failure.
    const bool own = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
    if (status == CL_DEVICE_NOT_AVAILABLE || (watch.blocking && !own && busy()))
      device_.note_failure(status);
    device_.fail(status, what);
  }
  const Sequence sequence = issued_ + 1;
  if (watch.load != 0) load_ = watch.load, lengthy_ = sequence;
  const bool complete = watch.complete;
  // The marker comes first, so that no thread can retire the command without it.
  if (submission.event != nullptr || watch.keep || watch.on_end)
    remember({sequence, Owned<cl_event>(submission.event), submission.enqueued, std::move(watch)});
  issued_.store(sequence, std::memory_order_release);
  if (submission.timed_by_host) finish_queue();
  if (complete) finished(sequence, CL_SUCCESS);
  return {this, sequence};
}

void Lane::switch_to(bool timed) {
  Owned<cl_command_queue> &wanted = queues_[timed ? 1 : 0];
  if (!wanted) wanted = device_.make_queue(timed ? CL_QUEUE_PROFILING_ENABLE : 0);
  if (wanted.get() == current_) return;
  if (current_ == nullptr) device_.note_use(*this);
  if (busy()) {
    const auto [event, covered] = require_event(issued_);
    flush_queue();
    enqueue_barrier(wanted.get(), event.get());
  }
  current_ = wanted.get();
}

void Lane::enqueue_barrier(cl_command_queue queue, cl_event event) const {
  if (const cl_int status = device_.cl().clEnqueueBarrierWithWaitList(queue, 1, &event, nullptr);
      status != CL_SUCCESS)
    device_.fail(status, "a barrier");
}

std::pair<Lane::Event, Sequence> Lane::require_event(Sequence sequence) {
  if (auto known = event_at(sequence); known.first) return known;
  cl_event event = nullptr;
  if (const cl_int status = device_.cl().clEnqueueMarker(current_, &event); status != CL_SUCCESS)
    device_.fail(status, "a marker");
  const Event shared = Owned<cl_event>(event);
  remember({issued_ + 1, shared});
  return {shared, ++issued_};
}

void Lane::follow(const Fence &fence) {
  fence.for_each([&](Lane &other, Sequence sequence) { follow(Completion{&other, sequence}); });
}

void Lane::join(Lane &other, Sequence sequence) {
  if (other.reached(sequence)) return;
  assert(&other.device_ == &device_);
  const Lock lock(mutexes_.queues());
  device_.require_sound();
  auto known = std::ranges::find(followed_, &other, &Completion::lane);
  if (known == followed_.end()) known = followed_.insert(known, {&other, 0});
  if (known->sequence >= sequence) return;
  if (current_ == nullptr) switch_to(times_all_);
  const auto [event, covered] = other.require_event(sequence);
  other.flush_queue();
  enqueue_barrier(current_, event.get());
  known->sequence = covered;
  remember({.sequence = issued_ + 1, .followed = *known});
  ++issued_;
}

void Lane::mark() try {
  const Lock lock(mutexes_.queues());
  if (busy()) require_event(issued_);
} catch (const Error &) {
  // A wait then covers later commands too.
}

void Lane::keep_until_idle(const std::shared_ptr<void> &object) try {
  if (!busy()) return;
  submit("a marker", {.event = true, .keep = object}, device_.cl().clEnqueueMarker);
  const Lock lock(mutexes_.markers());
  retire_finished();
} catch (const Error &) {
  wait_ignoring_errors(issued_);
}

void Lane::remember(Marker marker) {
  const Lock lock(mutexes_.markers());
  const bool sweeps = (markers_.size() + 1) % markers_between_sweeps == 0;
  if (sweeps) retire_finished();
  if (cl_event event = nullptr;
      sweeps && !marker.event && device_.cl().clEnqueueMarker(current_, &event) == CL_SUCCESS)
    marker.event = Owned<cl_event>(event);
  markers_.push_back(std::move(marker));
}

std::pair<Lane::Event, Sequence> Lane::event_at(Sequence sequence) {
  const Lock lock(mutexes_.markers());
  for (auto marker = std::ranges::lower_bound(markers_, sequence, {}, &Marker::sequence);
       marker != markers_.end(); ++marker)
    if (marker->event) return {marker->event, marker->sequence};
  return {};
}

void Lane::retire_finished() {
  for (std::size_t count = markers_.size(); count != 0; count /= 2)
    for (auto marker = markers_.rend() - count; marker != markers_.rend(); ++marker) {
      if (!marker->event) continue;
      const cl_int status = status_of(marker->event.get());
      if (status < 0) device_.note_failure(status);
      if (status <= CL_COMPLETE) return retire(marker->sequence);
      break;
    }
}

void Lane::retire(Sequence sequence) {
  // In one queue of a GPU, the last command's end tells of a failure among those before it.
  const bool last_tells = times_all_ && device_.info().is_local_gpu();
  while (!markers_.empty() && markers_.front().sequence <= sequence) {
    const Marker marker = std::move(markers_.front());
    markers_.pop_front();
    // A command that failed on the other lane may show only there.
    if (marker.followed.lane != nullptr) marker.followed.lane->retire(marker.followed.sequence);
    const bool asks = !device_.info().fails_for_good &&
                      (!last_tells || !marker.watch.timed() || marker.sequence == sequence);
    if (const cl_int status = marker.event && asks ? status_of(marker.event.get()) : CL_COMPLETE;
        status < 0)
      device_.note_failure(status);
    if (marker.watch.timed() && !device_.failed()) {
      const Timer timer(device_, marker.event, marker.enqueued);
      // Without the device's timers, the command ends when its time is first used.
      if (device_.lacks_timers_) std::ignore = Interval(timer);
      if (marker.watch.timekeeper) marker.watch.timekeeper->ran_on_device(timer);
      if (marker.watch.on_time) marker.watch.on_time(timer);
    }
    if (marker.watch.on_end) marker.watch.on_end();
  }
  if (!busy(sequence)) return;
  if (!device_.failed()) sound_ = sequence;
  completed_ = sequence;
}

void Lane::finished(Sequence sequence, cl_int status) {
  // A driver may tell of a failure only once, to the thread that was waiting first.
  if (const Sequence other = finishing_; other != 0 && other < sequence) finishing_.wait(other);
  const Lock lock(mutexes_.markers());
  if (status != CL_SUCCESS) device_.note_failure(status);
  retire(sequence);
}

void Lane::finish_queue() { finished(issued_, device_.cl().clFinish(current_)); }

void Lane::flush_queue() {
  if (device_.info().starts_unflushed || flushed_ == issued_) return;
  flushed_ = issued_.load();
  device_.cl().clFlush(current_);
}

void Lane::flush() {
  if (device_.info().starts_unflushed || flushed_ == issued_ || !busy()) return;
  const Lock lock(mutexes_.queues());
  flush_queue();
}

bool Lane::poll(Sequence sequence) {
  if (!busy(sequence)) return true;
  if (!event_at(sequence).first) mark();
  flush();
  const auto [event, covered] = event_at(sequence);
  if (!event)
    wait_ignoring_errors(sequence);
  else if (const cl_int status = status_of(event.get()); status <= CL_COMPLETE)
    finished(covered, status);
  return !busy(sequence);
}

bool Lane::wait_for_event(Sequence sequence) {
  const auto [shared, covered] = event_at(sequence);
  cl_event event = shared.get();
  if (event == nullptr) return false;
  if (++device_.waiters_ > most_spinning) {
    flush();
    for (const Time start = now();
         device_.waiters_ > most_spinning && status_of(event) > CL_COMPLETE;)
      if (const Time waited = now() - start; waited < spinning_time)
        std::this_thread::yield();
      else
        std::this_thread::sleep_for(
            std::chrono::nanoseconds(std::min<Time>(waited / 32, 1'000'000)));
  }
  const cl_int waited = driver(event).clWaitForEvents(1, &event);
  --device_.waiters_;
  // The command's own status says more than that of the wait.
  finished(covered, waited == CL_SUCCESS || status_of(event) >= 0 ? waited : status_of(event));
  return true;
}

void Lane::wait_ignoring_errors(Sequence sequence) {
  if (!busy(sequence)) return;
  const bool exclusive = device_.info().runs_inline;
  if (!exclusive && device_.waiters_ >= most_spinning && !event_at(sequence).first) mark();
  if (!exclusive && wait_for_event(sequence)) return;
  Lock lock(mutexes_.queues());
  if ((exclusive && wait_for_event(sequence)) || !busy(sequence)) return;
  if (exclusive) return finish_queue();
  if (const Sequence other = finishing_; other != 0) {
    lock.unlock();
    finishing_.wait(other);
    return wait_ignoring_errors(sequence);
  }
  const Sequence covered = finishing_ = issued_.load();
  cl_command_queue queue = current_;
  lock.unlock();
  ++device_.waiters_;
  finished(covered, device_.cl().clFinish(queue));
  --device_.waiters_;
  finishing_ = 0;
  finishing_.notify_all();
}

void Fence::add_other(Completion completion) {
  const auto known = std::ranges::find(others_, completion.lane, &Completion::lane);
  if (known == others_.end()) return others_.push_back(completion);
  known->sequence = std::max(known->sequence, completion.sequence);
}

bool Fence::reached() const {
  bool all = true;
  for_each([&](const Lane &lane, Sequence sequence) { all = all && lane.reached(sequence); });
  return all;
}

bool Fence::blocks() const {
  bool any = false;
  for_each([&](const Lane &lane, Sequence sequence) {
    any = any || (lane.busy(sequence) && !lane.device().info().runs_inline);
  });
  return any;
}

bool Fence::held_up() const {
  bool any = false;
  for_each([&](const Lane &lane, Sequence sequence) { any = any || lane.held_up(sequence); });
  return any;
}

void Fence::flush() const {
  for_each([](Lane &lane, Sequence) { lane.flush(); });
}

bool Fence::poll() const {
  bool all = true;
  for_each([&](Lane &lane, Sequence sequence) { all = lane.poll(sequence) && all; });
  return all;
}

void Fence::wait_ignoring_errors() const {
  // The other lanes must not idle while the first is waited for.
  for (const Completion &other : others_) other.lane->flush();
  for_each([](Lane &lane, Sequence sequence) { lane.wait_ignoring_errors(sequence); });
}

void Fence::wait() const {
  wait_ignoring_errors();
  for_each([](const Lane &lane, Sequence sequence) {
    if (!lane.reached(sequence)) lane.device().require_sound();
  });
}

void Fence::wait(Lock &lock) const {
  if (reached()) return;
  const Unlocked unlocked(lock);
  wait();
}

} // namespace clcl::exec
