#include "exec/devices/device.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

namespace clcl::exec {
namespace {

/// Past this many markers, a program that never waits has the finished ones cleared for it.
constexpr std::size_t markers_between_sweeps = 64;
constexpr unsigned gpu_side_queues = 32;

cl_int status_of(cl_event event) {
  cl_int status = CL_QUEUED;
  const cl_int asked =
      ask_for(status, driver(event).clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  return asked != CL_SUCCESS ? asked : status;
}

/// Returns the command's own status if it failed, which says more than that of the wait.
cl_int wait_for(cl_event event) {
  const cl_int waited = driver(event).clWaitForEvents(1, &event);
  return waited == CL_SUCCESS || status_of(event) >= 0 ? waited : status_of(event);
}

template <class Better> void improve(std::atomic<Sequence> &value, Sequence other, Better better) {
  for (Sequence seen = value; better(other, seen) && !value.compare_exchange_weak(seen, other);) {
  }
}

} // namespace

SideQueue::SideQueue(Device &device)
    : device_(device),
      queue_(create("creating a queue on " + device.label(), device.cl().clCreateCommandQueue,
                    device.context(), device.info().id, CL_QUEUE_PROFILING_ENABLE)) {}

void SideQueue::wait() {
  constexpr unsigned most_spinning = 3;
  constexpr Time spinning_time = 300'000;
  const Owned<cl_event> event = std::move(event_);
  const Watch watch = std::exchange(watch_, {});
  // A driver may spin while it waits, which on many threads would take the cores of a CPU device.
  for (const Time start = now();
       device_.side_commands_ > most_spinning && status_of(event.get()) > CL_COMPLETE;)
    if (const Time waited = now() - start; waited < spinning_time)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min<Time>(waited / 32, 1'000'000)));
  const cl_int status = wait_for(event.get());
  --device_.side_commands_;
  if (status != CL_SUCCESS) {
    device_.note_failure(status, device_.completed_ + 1);
    device_.fail(status, "a command");
  }
  if (watch.on_done) watch.on_done(device_.interval_of(event.get(), enqueued_));
}

Device::Device(std::size_t index, DeviceInfo info, bool allow_in_place,
               std::optional<unsigned> side_queues)
    : index_(index), info_(std::move(info)),
      cl_(info_.remote ? tethered_driver() : driver(info_.id)),
      side_queues_(side_queues.value_or(
          info_.type == CL_DEVICE_TYPE_GPU && !info_.remote ? gpu_side_queues : 0)) {
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(info_.platform), 0};
  require_unblocked(info_.id);
  if (info_.remote)
    context_.reset(tethered_context(info_.id));
  else
    context_ = create("opening " + info_.name, cl().clCreateContext, properties, 1, &info_.id,
                      nullptr, nullptr);
  queue_ = create("creating a queue on " + info_.name, cl().clCreateCommandQueue, context(),
                  info_.id, CL_QUEUE_PROFILING_ENABLE);
  shares_host_ = info_.type == CL_DEVICE_TYPE_CPU && info_.unified_memory && !info_.remote &&
                 writes_host_memory();
  in_place_ = shares_host_ && allow_in_place;
}

void Device::drain() {
  background_.drain();
  for (Worker &runner : runners_) runner.drain();
}

Device::~Device() {
  drain();
  cl().clFinish(queue_.get());
}

// OpenCL lets a driver keep a private copy of a host pointer's memory, so only a trial tells.
bool Device::writes_host_memory() {
  alignas(4096) static thread_local std::array<cl_uint, 1024> page;
  page.fill(1);
  cl_int status = CL_SUCCESS;
  const Owned<cl_mem> buffer(
      cl().clCreateBuffer(context(), CL_MEM_USE_HOST_PTR, sizeof page, page.data(), &status));
  if (status != CL_SUCCESS) return false;
  for (cl_uint round = 2; round < 4; ++round) {
    page[0] = round;
    if (cl().clEnqueueCopyBuffer(queue_.get(), buffer.get(), buffer.get(), 0, 64, sizeof round, 0,
                                 nullptr, nullptr) != CL_SUCCESS ||
        cl().clFinish(queue_.get()) != CL_SUCCESS || page[64 / sizeof round] != round)
      return false;
  }
  return true;
}

std::string Device::label() const { return fmt::format("device {} ({})", index_, info_.name); }

void Device::fail(cl_int status, std::string_view what) const {
  throw Error(status, fmt::format("{} on {} failed with {}", what, label(), error_name(status)));
}

void Device::require_sound() const {
  if (failed()) fail(failure_, "a command");
}

void Device::note_failure(cl_int status, Sequence first) {
  cl_int none = CL_SUCCESS;
  failure_.compare_exchange_strong(none, status);
  improve(first_spoiled_, first, std::less{});
}

void Device::refuse(cl_int status, std::string_view what, const Watch &watch) {
  if (status == CL_DEVICE_NOT_AVAILABLE && watch.keep) keep_for_good(watch.keep);
  // A blocking call may be the only one to tell of an earlier command's failure.
  const bool own = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  if (status == CL_DEVICE_NOT_AVAILABLE || (watch.blocking && !own && busy(issued_)))
    note_failure(status, completed_ + 1);
  fail(status, what);
}

Interval Device::interval_of(cl_event event, Time enqueued) {
  const auto stamp = [&](cl_profiling_info name) {
    return Time(query<cl_ulong>(driver(event).clGetEventProfilingInfo, event, name));
  };
  const Time queued = stamp(CL_PROFILING_COMMAND_QUEUED);
  const Time start = stamp(CL_PROFILING_COMMAND_START);
  const Time end = stamp(CL_PROFILING_COMMAND_END);
  const Time latest = now();
  // No kernel is over in a nanosecond, but that is what rusticl says of every command.
  const bool instant = start == 0 || end <= start + 1;
  if (instant != lacks_timers_ &&
      query<cl_command_type>(driver(event).clGetEventInfo, event, CL_EVENT_COMMAND_TYPE) ==
          CL_COMMAND_NDRANGE_KERNEL)
    lacks_timers_ = instant;
  if (start == 0 || end < start || lacks_timers_) return {enqueued, latest};
  const Time duration = std::min(end - start, latest - enqueued);
  const Time begin = std::clamp(enqueued + start - queued, enqueued, latest - duration);
  return {begin, begin + duration};
}

void Device::finish_queue() {
  if (!busy(issued_)) return;
  if (const cl_int status = cl().clFinish(queue_.get()); status != CL_SUCCESS)
    note_failure(status, completed_ + 1);
  finished(issued_);
}

void Device::promise(Sequence sequence) { improve(promised_, sequence, std::greater{}); }

void Device::settle() {
  Sequence last = promised_;
  outlast(last);
  if (spoiled(last) && promised_.compare_exchange_strong(last, 0)) fail(failure_, "a command");
}

void Device::remember(Sequence sequence, cl_event event, Time enqueued, Watch watch) {
  const std::lock_guard lock(markers_mutex_);
  markers_.push_back({sequence, Owned<cl_event>(event), enqueued, std::move(watch)});
  if (markers_.size() % markers_between_sweeps != 0) return;
  if (event == nullptr && cl().clEnqueueMarker(queue_.get(), &event) == CL_SUCCESS)
    markers_.back().event.reset(event);
  retire_finished();
}

void Device::retire_finished() {
  Sequence done = 0;
  for (const Marker &marker : markers_) {
    if (!marker.event) continue;
    if (status_of(marker.event.get()) != CL_COMPLETE) break;
    done = marker.sequence;
  }
  retire(done);
}

void Device::mark_earlier() {
  cl_event event = nullptr;
  if (busy(issued_) && issued_ != lengthy_ &&
      cl().clEnqueueMarker(queue_.get(), &event) == CL_SUCCESS)
    remember(++issued_, event, 0, {});
}

void Device::hand_over(cl_event event, Time enqueued, Watch watch) {
  SideQueue &side = *watch.queue;
  side.event_.reset(event);
  side.enqueued_ = enqueued;
  side.watch_ = std::move(watch);
  ++side_commands_;
  cl().clFlush(side.queue_.get());
}

void Device::keep_until(Sequence sequence, const std::shared_ptr<void> &object) {
  if (!busy(sequence)) return;
  try {
    submit("a marker", {.event = true, .keep = object}, cl().clEnqueueMarker);
    const std::lock_guard lock(markers_mutex_);
    retire_finished();
  } catch (const Error &) {
    outlast(sequence);
  }
}

void Device::retire(Sequence sequence) {
  for (; !markers_.empty() && markers_.front().sequence <= sequence; markers_.pop_front()) {
    const Marker &marker = markers_.front();
    if (!marker.event) continue;
    if (const cl_int status = status_of(marker.event.get()); status < 0)
      note_failure(status, completed_ + 1);
    else if (marker.watch.on_done)
      marker.watch.on_done(interval_of(marker.event.get(), marker.enqueued));
  }
  if (busy(sequence)) completed_ = sequence;
}

void Device::finished(Sequence sequence) {
  const std::lock_guard lock(markers_mutex_);
  retire(sequence);
}

std::pair<Owned<cl_event>, Sequence> Device::event_at(Sequence sequence) {
  const std::lock_guard lock(markers_mutex_);
  for (auto marker = std::ranges::lower_bound(markers_, sequence, {}, &Marker::sequence);
       marker != markers_.end(); ++marker)
    if (marker->event && cl().clRetainEvent(marker->event.get()) == CL_SUCCESS)
      return {Owned<cl_event>(marker->event.get()), marker->sequence};
  return {};
}

void Device::flush() {
  if (!busy(issued_)) return;
  const std::lock_guard lock(queue_mutex_);
  cl().clFlush(queue_.get());
}

bool Device::poll(Sequence sequence) {
  if (!busy(sequence)) return true;
  if (!event_at(sequence).first) keep_until(sequence, nullptr);
  flush();
  const auto [event, covered] = event_at(sequence);
  if (event && status_of(event.get()) <= CL_COMPLETE) finished(covered);
  return !busy(sequence);
}

void Device::outlast(Sequence sequence) {
  if (!busy(sequence)) return;
  const Sequence first = completed_ + 1;
  auto [event, covered] = event_at(sequence);
  cl_int status = CL_SUCCESS;
  if (event) {
    // Oclgrind runs the queue on the waiting thread, and aborts if two do.
    std::unique_lock lock(queue_mutex_, std::defer_lock);
    if (info_.platform_name == "Oclgrind") lock.lock();
    status = wait_for(event.get());
  } else {
    // Two threads on one queue deadlock PoCL's basic driver. A GPU can be fed meanwhile.
    std::unique_lock lock(queue_mutex_);
    covered = issued_;
    if (info_.type == CL_DEVICE_TYPE_GPU) lock.unlock();
    if (busy(covered)) status = cl().clFinish(queue_.get());
  }
  if (status != CL_SUCCESS) note_failure(status, first);
  finished(covered);
}

void Device::wait(Sequence sequence) {
  outlast(sequence);
  if (spoiled(sequence)) fail(failure_, "a command");
}

} // namespace clcl::exec
