#include "icd/event.hpp"

#include "icd/queue.hpp"

namespace clcl::icd {
namespace {

cl_event create_user_event(cl_context handle) {
  Context &context = Context::from(handle);
  auto event = std::make_shared<Event>(context.shared_from_this(), nullptr, CL_COMMAND_USER);
  const std::lock_guard lock(context.mutex);
  ++context.open_user_events;
  context.changed.notify_all();
  return event->hand_out();
}

void set_user_event_status(cl_event handle, cl_int status) {
  const std::shared_ptr<Event> event = Event::from(handle).shared_from_this();
  require(!event->queue, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE, CL_INVALID_VALUE);
  {
    const std::lock_guard lock(event->context->mutex);
    require(!event->issued, CL_INVALID_OPERATION);
    event->status = status;
    --event->context->open_user_events;
    event->release_dependents();
  }
  event->call_back();
}

void wait_for_events(cl_uint count, const cl_event *list) {
  require(count > 0 && list != nullptr, CL_INVALID_VALUE);
  // A callback may release the program's last reference during the wait.
  std::vector<std::shared_ptr<Event>> events;
  for (cl_event handle : std::span(list, count)) {
    events.push_back(Event::from(handle).shared_from_this());
    require(events.back()->context == events[0]->context, CL_INVALID_CONTEXT);
  }
  bool failed = false;
  for (const auto &event : events) {
    if (event->wait() >= 0) continue;
    failed = true;
    const std::lock_guard lock(event->context->mutex);
    if (event->queue) event->queue->seen(*event);
  }
  require(!failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

cl_int polled_status(Event &event) {
  if (event.queue) event.queue->poll(event);
  const std::lock_guard lock(event.context->mutex);
  if (event.queue) event.queue->seen(event);
  return event.status;
}

void get_event_info(const Answer &answer, cl_event handle, cl_event_info name) {
  Event &event = Event::from(handle);
  switch (name) {
  case CL_EVENT_COMMAND_QUEUE:
    return answer.as<cl_command_queue>(event.queue ? event.queue->handle() : nullptr);
  case CL_EVENT_CONTEXT: return answer.as<cl_context>(event.context->handle());
  case CL_EVENT_COMMAND_TYPE: return answer.as<cl_command_type>(event.type);
  case CL_EVENT_COMMAND_EXECUTION_STATUS: return answer.as<cl_int>(polled_status(event));
  case CL_EVENT_REFERENCE_COUNT: return answer.as<cl_uint>(event.references());
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void get_event_profiling_info(const Answer &answer, cl_event handle, cl_profiling_info name) {
  Event &event = Event::from(handle);
  require(event.queue && event.queue->profiling() && polled_status(event) == CL_COMPLETE,
          CL_PROFILING_INFO_NOT_AVAILABLE);
  answer.as<cl_ulong>(event.timeline->with([&](const exec::CommandRecord &times) {
    switch (name) {
    case CL_PROFILING_COMMAND_QUEUED: return times.queued;
    case CL_PROFILING_COMMAND_SUBMIT: return times.submitted;
    case CL_PROFILING_COMMAND_START: return times.run.start;
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE: return times.run.end;
    default: throw Rejection{CL_INVALID_VALUE};
    }
  }));
}

void set_event_callback(cl_event handle, cl_int status,
                        void(CL_CALLBACK *function)(cl_event, cl_int, void *), void *data) {
  const std::shared_ptr<Event> event = Event::from(handle).shared_from_this();
  require(function != nullptr && status >= CL_COMPLETE && status <= CL_SUBMITTED, CL_INVALID_VALUE);
  {
    const std::lock_guard lock(event->context->mutex);
    event->callbacks.push_back({status, function, data});
    if (event->queue && event->issued) event->queue->watch(event);
  }
  if (!event->queue) event->call_back();
}

} // namespace

Timeline::Timeline(exec::Recorder &recorder, std::string name, std::size_t queue)
    : recorder_(recorder), own_{std::move(name), queue, exec::now()} {
  if (!recorder.tracing()) return;
  recorder.with([&](exec::Recording &all) {
    if (!all.admit_event()) return;
    traced_ = all.commands.size();
    all.commands.push_back(own_);
  });
}

void Timeline::ran_on_device(exec::Interval interval) {
  with([&](exec::CommandRecord &times) {
    if (on_device_)
      interval = {std::min(interval.start, times.run.start), std::max(interval.end, times.run.end)};
    times.run = interval;
    on_device_ = true;
  });
}

void Timeline::ran_on_host(exec::Interval interval) {
  with([&](exec::CommandRecord &times) {
    times.submitted = interval.start;
    if (!on_device_) times.run = interval;
  });
}

void Event::inherit(const Event &earlier, bool listed) {
  fence.add(earlier.fence);
  doomed = doomed || (listed && earlier.status < 0);
}

void Event::release_dependents() {
  issued = true;
  for (auto &[event, listed] : std::exchange(dependents, {})) {
    event->inherit(*this, listed);
    if (Queue &target = *event->queue; --event->unissued_dependencies == 0)
      target.dispatch(std::move(event));
  }
  context->changed.notify_all();
}

cl_int Event::wait() {
  std::unique_lock lock(context->mutex);
  context->changed.wait(lock, [&] { return issued; });
  if (queue) queue->complete(*this, lock), queue->await_callbacks(lock);
  return status;
}

void Event::call_back() {
  std::vector<Callback> due;
  std::unique_lock lock(context->mutex);
  const cl_int reached = status;
  std::erase_if(callbacks, [&](const Callback &callback) {
    if (callback.status >= reached) due.push_back(callback);
    return callback.status >= reached;
  });
  lock.unlock();
  std::ranges::stable_sort(due, std::greater{}, &Callback::status);
  const exec::Time start = exec::now();
  for (const Callback &callback : due)
    callback.function(handle(), reached < 0 ? reached : callback.status, callback.data);
  if (timeline && !due.empty())
    timeline->with([&](exec::CommandRecord &times) { times.callback = {start, exec::now()}; });
}

void install_event(cl_icd_dispatch &table) {
  table.clCreateUserEvent = entry<create_user_event>;
  table.clSetUserEventStatus = entry<set_user_event_status>;
  table.clWaitForEvents = entry<wait_for_events>;
  table.clGetEventInfo = info_entry<get_event_info>;
  table.clGetEventProfilingInfo = info_entry<get_event_profiling_info>;
  table.clSetEventCallback = entry<set_event_callback>;
  table.clRetainEvent = entry<Event::retain>;
  table.clReleaseEvent = entry<Event::release>;
}

} // namespace clcl::icd
