#include "exec/devices/device.hpp"

#include "exec/drivers/connections.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

constexpr unsigned gpu_side_lanes = 32;

} // namespace

Device::Device(std::size_t index, DeviceInfo info, bool allow_in_place,
               std::optional<unsigned> side_lanes)
    : index_(index), info_(std::move(info)),
      cl_(info_.remote ? guarded_driver() : driver(info_.id)) {
  require_unblocked(info_.id);
  if (info_.remote) context_.context.reset(guarded_context(info_.id));
  const unsigned usual = info_.type == CL_DEVICE_TYPE_GPU ? gpu_side_lanes : 0;
  const unsigned further = info_.remote || info_.runs_inline ? 0 : side_lanes.value_or(usual);
  while (lanes_.size() <= further) lanes_.push_back(std::make_unique<Lane>(*this, mutexes_));
  while (further != 0 && transfer_lanes_.size() < 2)
    transfer_lanes_.emplace_back(*this, mutexes_, true);
  used_.resize(lanes_.size() + transfer_lanes_.size());
  shares_host_ = info_.type == CL_DEVICE_TYPE_CPU && info_.unified_memory && !info_.remote &&
                 (info_.is_pocl() || writes_host_memory());
  in_place_ = shares_host_ && allow_in_place;
}

Device::~Device() {
  background_.drain();
  transfer_lanes_.clear();
  lanes_.clear();
  if (!failed()) close_context(info_.id, std::move(context_));
}

cl_context Device::context() const {
  std::call_once(opened_, [&] {
    if (!context_.context) context_ = open_context(info_.id);
    if (context_.status != CL_SUCCESS) note_failure(context_.status);
  });
  if (context_.status != CL_SUCCESS) check(context_.status, "opening " + info_.name);
  return context_.context.get();
}

Owned<cl_command_queue> Device::make_queue(cl_command_queue_properties properties) const {
  return create("creating a queue on " + label(), cl().clCreateCommandQueue, context(), info_.id,
                properties);
}

// OpenCL lets a driver keep a private copy of a host pointer's memory, so only a trial tells.
bool Device::writes_host_memory() {
  alignas(4096) static thread_local std::array<cl_uint, 1024> page;
  page.fill(1);
  const Owned<cl_command_queue> queue = make_queue();
  cl_int status = CL_SUCCESS;
  const Owned<cl_mem> buffer(
      cl().clCreateBuffer(context(), CL_MEM_USE_HOST_PTR, sizeof page, page.data(), &status));
  if (status != CL_SUCCESS) return false;
  for (cl_uint round = 2; round < 4; ++round) {
    page[0] = round;
    if (cl().clEnqueueCopyBuffer(queue.get(), buffer.get(), buffer.get(), 0, 64, sizeof round, 0,
                                 nullptr, nullptr) != CL_SUCCESS ||
        cl().clFinish(queue.get()) != CL_SUCCESS || page[64 / sizeof round] != round)
      return false;
  }
  return true;
}

void Device::note_use(Lane &lane) {
  used_[lanes_in_use_] = &lane;
  if (++lanes_in_use_ > 1) note_several_queues();
}

Fence Device::issued() {
  Fence fence;
  for (Lane *lane : lanes_in_use())
    if (const Completion last = lane->last(); !lane->reached(last.sequence)) fence.add(last);
  return fence;
}

double Device::load() const {
  double sum = 0;
  for (const Lane *lane : lanes_in_use()) sum += lane->load();
  return sum;
}

std::string Device::label() const { return fmt::format("device {} ({})", index_, info_.name); }

void Device::fail(cl_int status, std::string_view what) const {
  throw Error(status, fmt::format("{} on {} failed with {}", what, label(), error_name(status)));
}

void Device::note_failure(cl_int status) const {
  cl_int none = CL_SUCCESS;
  failure_.compare_exchange_strong(none, status);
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

} // namespace clcl::exec
