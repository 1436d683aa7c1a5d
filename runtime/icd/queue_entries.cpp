// The entry points that create, query and synchronise queues.
#include "icd/queue.hpp"

namespace clcl::icd {
namespace {

constexpr cl_command_queue_properties host_queue_flags =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

cl_command_queue make_queue(cl_context owner, cl_device_id target,
                            cl_command_queue_properties flags,
                            std::vector<cl_queue_properties> properties) {
  Context &context = Context::from(owner);
  Device &device = context.device(target);
  require((flags & ~host_queue_flags) == 0, CL_INVALID_VALUE);
  return std::make_shared<Queue>(context.shared_from_this(), device, flags, std::move(properties))
      ->hand_out();
}

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties flags) {
  return make_queue(context, device, flags, {});
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties *given) {
  Context::from(context).device(device);
  auto properties = copy_properties(given);
  cl_command_queue_properties flags = 0;
  bool sized = false;
  for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
    require(properties[i] == CL_QUEUE_PROPERTIES || properties[i] == CL_QUEUE_SIZE,
            CL_INVALID_VALUE);
    if (properties[i] == CL_QUEUE_PROPERTIES) flags = properties[i + 1];
    sized = sized || properties[i] == CL_QUEUE_SIZE;
  }
  constexpr cl_bitfield device_queue = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  require((flags & device_queue) != device_queue, CL_INVALID_QUEUE_PROPERTIES);
  require(!sized, CL_INVALID_VALUE);
  return make_queue(context, device, flags, std::move(properties));
}

void flush(cl_command_queue handle) { Queue::from(handle).context->engine->flush(); }

void finish(cl_command_queue handle) { Queue::from(handle).shared_from_this()->finish(); }

void release_queue(cl_command_queue handle) {
  if (Queue::abandoned(handle)) return;
  const std::shared_ptr<Queue> queue = Queue::from(handle).shared_from_this();
  Queue::release(handle);
  queue->context->engine->flush();
  if (queue->references() == 0) queue->abandon();
}

void get_queue_info(const Answer &answer, cl_command_queue handle, cl_command_queue_info name) {
  const Queue &queue = Queue::from(handle);
  switch (name) {
  case CL_QUEUE_CONTEXT: return answer.as<cl_context>(queue.context->handle());
  case CL_QUEUE_DEVICE: return answer.as<cl_device_id>(queue.device.handle());
  case CL_QUEUE_REFERENCE_COUNT: return answer.as<cl_uint>(queue.references());
  case CL_QUEUE_PROPERTIES: return answer.as<cl_command_queue_properties>(queue.flags);
  case CL_QUEUE_PROPERTIES_ARRAY: return answer.list(queue.properties);
  case CL_QUEUE_DEVICE_DEFAULT: return answer.as<cl_command_queue>(nullptr);
  case CL_QUEUE_SIZE: throw Rejection{CL_INVALID_COMMAND_QUEUE};
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

template <cl_command_type Type>
void enqueue_nothing(cl_command_queue handle, cl_uint count, const cl_event *list,
                     cl_event *result) {
  Queue::from(handle).enqueue_marker(
      {Type, Type == CL_COMMAND_MARKER ? "marker" : "barrier", {count, list, result}});
}

void enqueue_marker(cl_command_queue handle, cl_event *result) {
  Queue::from(handle);
  require(result != nullptr, CL_INVALID_VALUE);
  enqueue_nothing<CL_COMMAND_MARKER>(handle, 0, nullptr, result);
}

void enqueue_barrier(cl_command_queue handle) {
  enqueue_nothing<CL_COMMAND_BARRIER>(handle, 0, nullptr, nullptr);
}

void enqueue_wait_for_events(cl_command_queue handle, cl_uint count, const cl_event *list) {
  Queue::from(handle);
  require(count > 0 && list != nullptr, CL_INVALID_VALUE);
  for (cl_event event : std::span(list, count)) Event::from(event);
  enqueue_nothing<CL_COMMAND_BARRIER>(handle, count, list, nullptr);
}

} // namespace

void install_queue(cl_icd_dispatch &table) {
  table.clCreateCommandQueue = entry<create_queue>;
  table.clCreateCommandQueueWithProperties = entry<create_queue_with_properties>;
  table.clRetainCommandQueue = entry<Queue::retain>;
  table.clReleaseCommandQueue = entry<release_queue>;
  table.clGetCommandQueueInfo = info_entry<get_queue_info>;
  table.clFlush = entry<flush>;
  table.clFinish = entry<finish>;
  table.clEnqueueMarker = entry<enqueue_marker>;
  table.clEnqueueBarrier = entry<enqueue_barrier>;
  table.clEnqueueWaitForEvents = entry<enqueue_wait_for_events>;
  table.clEnqueueMarkerWithWaitList = entry<enqueue_nothing<CL_COMMAND_MARKER>>;
  table.clEnqueueBarrierWithWaitList = entry<enqueue_nothing<CL_COMMAND_BARRIER>>;
}

} // namespace clcl::icd
