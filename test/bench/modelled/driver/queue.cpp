// Queues and events.
#include "objects.hpp"

namespace clcl::modelled {
namespace {

struct Event : Object {
  CommandPtr command;
};

cl_event make_event(CommandPtr command, cl_int *status) {
  return hand_out<cl_event>(new Event{{}, std::move(command)}, status);
}

cl_command_queue create_queue(cl_context, cl_device_id device, cl_command_queue_properties,
                              cl_int *status) {
  return hand_out<cl_command_queue>(new Queue{{}, &as<Device>(device)}, status);
}

cl_int finish(cl_command_queue queue) {
  drain(as<Queue>(queue).stream);
  return CL_SUCCESS;
}

/// Also a barrier, as every queue is in order.
cl_int enqueue_marker(cl_command_queue queue, cl_uint count, const cl_event *waits,
                      cl_event *event) {
  return enqueue(as<Queue>(queue), nullptr, 0, {count, waits, event});
}

cl_int wait_for_events(cl_uint count, const cl_event *events) {
  for (cl_uint i = 0; i < count; ++i) wait_for(*as<Event>(events[i]).command);
  return CL_SUCCESS;
}

cl_int event_info(cl_event event, cl_event_info name, std::size_t room, void *value,
                  std::size_t *needed) {
  if (name != CL_EVENT_COMMAND_EXECUTION_STATUS) return CL_INVALID_VALUE;
  const bool ended = times_of(*as<Event>(event).command).has_value();
  return Answer{room, value, needed}.of<cl_int>(ended ? CL_COMPLETE : CL_SUBMITTED);
}

cl_int profiling_info(cl_event event, cl_profiling_info name, std::size_t room, void *value,
                      std::size_t *needed) {
  const auto times = times_of(*as<Event>(event).command);
  if (!times) return CL_PROFILING_INFO_NOT_AVAILABLE;
  const double time = name == CL_PROFILING_COMMAND_END     ? times->end
                      : name == CL_PROFILING_COMMAND_START ? times->start
                                                           : times->queued;
  return Answer{room, value, needed}.of<cl_ulong>(time * 1e3);
}

cl_int set_callback(cl_event event, cl_int status, void (*call)(cl_event, cl_int, void *),
                    void *data) {
  retain(event);
  call_after(as<Event>(event).command, [=] {
    call(event, status, data);
    release<Event>(event);
  });
  return CL_SUCCESS;
}

} // namespace

cl_int enqueue(Queue &queue, Engine *engine, double duration, Events events, bool blocking) {
  std::vector<CommandPtr> waits;
  waits.reserve(events.count + 1);
  for (cl_uint i = 0; i < events.count; ++i) waits.push_back(as<Event>(events.waits[i]).command);
  const CommandPtr command = submit(queue.stream, engine, duration, std::move(waits));
  if (events.result != nullptr) *events.result = make_event(command, nullptr);
  if (blocking) wait_for(*command);
  return CL_SUCCESS;
}

void add_queue_entries(Table &table) {
  table.clCreateCommandQueue = create_queue;
  table.clRetainCommandQueue = retain;
  table.clReleaseCommandQueue = release<Queue>;
  table.clFlush = always<CL_SUCCESS>;
  table.clFinish = finish;
  table.clEnqueueMarkerWithWaitList = table.clEnqueueBarrierWithWaitList = enqueue_marker;
  table.clEnqueueMarker = [](cl_command_queue queue, cl_event *event) {
    return enqueue_marker(queue, 0, nullptr, event);
  };
  table.clEnqueueBarrier = always<CL_SUCCESS>;
  table.clCreateUserEvent = [](cl_context, cl_int *status) {
    return make_event(make_gate(), status);
  };
  table.clSetUserEventStatus = [](cl_event event, cl_int) {
    open_gate(as<Event>(event).command);
    return CL_SUCCESS;
  };
  table.clRetainEvent = retain;
  table.clReleaseEvent = release<Event>;
  table.clWaitForEvents = wait_for_events;
  table.clGetEventInfo = event_info;
  table.clGetEventProfilingInfo = profiling_info;
  table.clSetEventCallback = set_callback;
}

} // namespace clcl::modelled
