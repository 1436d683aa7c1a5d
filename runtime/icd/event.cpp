#include "icd/event.hpp"

#include "icd/queue.hpp"

namespace clcl::icd {
namespace {

cl_event create_user_event(cl_context handle) {
  Context &context = Context::from(handle);
  auto event = std::make_shared<Event>(context.shared_from_this(), nullptr, CL_COMMAND_USER);
  event->receipt = context.engine->order().open_gate();
  return event->hand_out();
}

void set_user_event_status(cl_event handle, cl_int status) {
  const std::shared_ptr<Event> event = Event::from(handle).shared_from_this();
  require(!event->queue, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE, CL_INVALID_VALUE);
  require(event->end(status), CL_INVALID_OPERATION);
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
    failed = event->wait() < 0 || failed;
    if (event->queue) event->queue->await_callbacks(event.get());
  }
  require(!failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

void get_event_info(const Answer &answer, cl_event handle, cl_event_info name) {
  Event &event = Event::from(handle);
  switch (name) {
  case CL_EVENT_COMMAND_QUEUE:
    return answer.as<cl_command_queue>(event.queue ? event.queue->handle() : nullptr);
  case CL_EVENT_CONTEXT: return answer.as<cl_context>(event.context->handle());
  case CL_EVENT_COMMAND_TYPE: return answer.as<cl_command_type>(event.type);
  case CL_EVENT_COMMAND_EXECUTION_STATUS: return answer.as<cl_int>(event.poll());
  case CL_EVENT_REFERENCE_COUNT: return answer.as<cl_uint>(event.references());
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void get_event_profiling_info(const Answer &answer, cl_event handle, cl_profiling_info name) {
  Event &event = Event::from(handle);
  require(event.queue && event.queue->profiling() && event.poll() == CL_COMPLETE,
          CL_PROFILING_INFO_NOT_AVAILABLE);
  event.timeline->close();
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
  event->add_callback({status, function, data});
  event->queue ? event->queue->watch(event) : event->call_back();
}

} // namespace

cl_int Event::wait() {
  if (status_ <= CL_COMPLETE) return status_;
  cl_int outcome = CL_COMPLETE;
  try {
    context->engine->order().wait(receipt);
  } catch (...) {
    outcome = queue ? current_code() : status_.load();
  }
  if (timeline && !timeline->awaits_query()) timeline->close();
  cl_int open = CL_SUBMITTED;
  return status_.compare_exchange_strong(open, outcome) ? outcome : open;
}

cl_int Event::poll() {
  if (!queue || status_ <= CL_COMPLETE) return status_;
  exec::Order &order = context->engine->order();
  // When a command starts to run is not known, and it must not seem to before those it waits for.
  return order.poll(receipt.done) ? wait() : order.gated(receipt.done) ? CL_QUEUED : CL_SUBMITTED;
}

bool Event::end(cl_int given) {
  if (cl_int open = CL_SUBMITTED; !status_.compare_exchange_strong(open, given)) return false;
  context->engine->order().close_gate(receipt, given);
  return true;
}

void Event::add_callback(Callback callback) {
  const exec::Lock lock(context->mutex());
  callbacks_.push_back(callback);
}

void Event::call_back() {
  std::vector<Callback> due;
  exec::Lock lock(context->mutex());
  const cl_int reached = status_;
  std::erase_if(callbacks_, [&](const Callback &callback) {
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
