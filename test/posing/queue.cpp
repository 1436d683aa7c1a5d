// Queues, events and markers.
#include "scheduler.hpp"

#include <span>

namespace clcl::posing {
namespace {

cl_command_queue create_queue(const Ref<Context> &context, cl_device_id device,
                              cl_command_queue_properties properties, cl_int *) {
  require(reinterpret_cast<Device *>(device) == context->device, CL_INVALID_DEVICE);
  require((properties & ~CL_QUEUE_PROFILING_ENABLE) == 0, CL_INVALID_QUEUE_PROPERTIES);
  const auto queue = make_object<Queue>(context);
  queue->properties = properties;
  scheduler::add_queue(*queue);
  return hand_out(queue);
}

void flush_queue(const Ref<Queue> &queue) { scheduler::flush(*queue); }
void finish_queue(const Ref<Queue> &queue) {
  require(scheduler::finish(*queue) == CL_SUCCESS, CL_OUT_OF_RESOURCES);
}
void release_queue(const Ref<Queue> &queue) { flush_queue(queue), release(queue); }

template <cl_command_type Type>
void enqueue_marker(const Ref<Queue> &queue, cl_uint count, const cl_event *list, cl_event *event) {
  submit(queue, Type, {count, list, event}, nullptr);
}

void enqueue_old_marker(const Ref<Queue> &queue, cl_event *event) {
  enqueue_marker<CL_COMMAND_MARKER>(queue, 0, nullptr, event);
}

void wait_for_events(cl_uint count, const cl_event *list) {
  require(count != 0 && list != nullptr, CL_INVALID_VALUE);
  const std::vector<Ref<Event>> events(list, list + count);
  for (const Ref<Event> &event : events) {
    require(event->context == events[0]->context, CL_INVALID_CONTEXT);
    if (event->queue) scheduler::flush(*event->queue);
  }
  bool failed = false;
  for (const Ref<Event> &event : events) failed |= scheduler::wait(*event) < 0;
  require(!failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

cl_event create_user_event(const Ref<Context> &context, cl_int *) {
  return hand_out(make_object<Event>(context));
}

void set_user_event(const Ref<Event> &event, cl_int status) {
  require(!event->queue, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE, CL_INVALID_VALUE);
  require(scheduler::end_user_event(*event, status), CL_INVALID_OPERATION);
}

void set_event_callback(const Ref<Event> &event, cl_int status,
                        void (*call)(cl_event, cl_int, void *), void *data) {
  require(call != nullptr && status >= CL_COMPLETE && status <= CL_SUBMITTED, CL_INVALID_VALUE);
  scheduler::add_callback(*event, {status, [=, handle = hand_out<Event>(event)](cl_int reached) {
                                     call(handle, reached, data);
                                     release<Event>(handle);
                                   }});
}

void event_info(const Ref<Event> &event, cl_event_info name, std::size_t room, void *value,
                std::size_t *needed) {
  const Answer answer{room, value, needed};
  switch (name) {
  case CL_EVENT_COMMAND_EXECUTION_STATUS: return answer(scheduler::status_of(*event));
  case CL_EVENT_COMMAND_TYPE: return answer(event->type);
  case CL_EVENT_COMMAND_QUEUE: return answer(event->queue.get());
  case CL_EVENT_CONTEXT: return answer(event->context.get());
  default: throw Failure{CL_INVALID_VALUE};
  }
}

void profiling_info(const Ref<Event> &event, cl_profiling_info name, std::size_t room, void *value,
                    std::size_t *needed) {
  require(event->queue && (event->queue->properties & CL_QUEUE_PROFILING_ENABLE) != 0 &&
              scheduler::status_of(*event) == CL_COMPLETE,
          CL_PROFILING_INFO_NOT_AVAILABLE);
  const std::array times{event->queued, event->submitted, event->started, event->ended};
  require(name - CL_PROFILING_COMMAND_QUEUED < times.size(), CL_INVALID_VALUE);
  // The clocks of the host and of each GPU are hours apart.
  const cl_ulong skew = (event->context->device->index + 1) * 10'000'000'000'000;
  Answer{room, value, needed}(cl_ulong(times[name - CL_PROFILING_COMMAND_QUEUED]) + skew);
}

} // namespace

void submit(const std::shared_ptr<Queue> &queue, cl_command_type type, const Ordering &ordering,
            std::function<void()> work, bool blocking, Nanoseconds duration) {
  require((ordering.count == 0) == (ordering.wait_list == nullptr), CL_INVALID_EVENT_WAIT_LIST);
  const auto command = make_object<Event>(queue->context);
  for (cl_event earlier : std::span(ordering.wait_list, ordering.count)) {
    require(find_object(earlier) != nullptr, CL_INVALID_EVENT_WAIT_LIST);
    require(command->wait_list.emplace_back(Ref<Event>(earlier))->context == queue->context,
            CL_INVALID_CONTEXT);
  }
  command->type = type;
  command->queue = queue;
  command->work = std::move(work);
  command->duration = duration;
  scheduler::enqueue(command);
  if (blocking) check(scheduler::wait(*command));
  if (ordering.event != nullptr) *ordering.event = hand_out(command);
}

void add_queue_entries(Table &table) {
  table.clCreateCommandQueue = entry<create_queue>;
  table.clRetainCommandQueue = entry<retain<Queue>>;
  table.clReleaseCommandQueue = entry<release_queue>;
  table.clFlush = entry<flush_queue>;
  table.clFinish = entry<finish_queue>;
  table.clEnqueueMarker = entry<enqueue_old_marker>;
  table.clEnqueueMarkerWithWaitList = entry<enqueue_marker<CL_COMMAND_MARKER>>;
  table.clEnqueueBarrierWithWaitList = entry<enqueue_marker<CL_COMMAND_BARRIER>>;
  table.clWaitForEvents = entry<wait_for_events>;
  table.clCreateUserEvent = entry<create_user_event>;
  table.clSetUserEventStatus = entry<set_user_event>;
  table.clSetEventCallback = entry<set_event_callback>;
  table.clGetEventInfo = entry<event_info>;
  table.clGetEventProfilingInfo = entry<profiling_info>;
  table.clRetainEvent = entry<retain<Event>>;
  table.clReleaseEvent = entry<release<Event>>;
}

} // namespace clcl::posing
