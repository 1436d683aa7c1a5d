#include "exec/launch/bound_launch.hpp"

#include "exec/programs/argument_setter.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

using metadata::ParameterKind;

/// The least `CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE`, which drivers hold against the whole allocation.
constexpr std::uint64_t smallest_constant_limit = 64 << 10;

} // namespace

void trace_kernel(Watch &watch, Recorder &recorder, std::string name, const Device &device,
                  std::uint64_t groups) {
  watch.on_done =
      [&recorder, told = std::move(watch.on_done),
       activity = Activity{Activity::Kind::Kernel, std::move(name), device.index(), {}, groups}](
          Interval interval) mutable {
        activity.interval = interval;
        recorder.add(std::move(activity));
        if (told) told(interval);
      };
}

void time_kernel(Watch &watch, const Kernel &kernel) {
  watch.on_done = [told = std::move(watch.on_done), &recorder = kernel.engine().recorder(),
                   &record = kernel.record()](Interval time) {
    recorder.with([&](Recording &) { ++record.timed_launches, record.timed += time.duration(); });
    if (told) told(time);
  };
}

BoundLaunch::BoundLaunch(const Launch &launch) : launch_(launch), values_(launch.arguments.size()) {
  const metadata::Kernel &described = kernel().metadata();
  grid_.dimensions = launch.dimensions;
  grid_.offset = launch.offset;
  if (launch.local)
    grid_.local = *launch.local;
  else if (described.required_local_size)
    grid_.local = *described.required_local_size;
  else
    grid_.local = kernel().open_local_size(launch.global);
  for (unsigned d = 0; d < 3; ++d) grid_.groups[d] = launch.global[d] / grid_.local[d];

  storages_.reserve(values_.size());
  bindings_.reserve(values_.size());
  for (std::uint32_t i = 0; i < values_.size(); ++i) {
    const Argument &argument = launch.arguments[i];
    values_[i] = {std::as_bytes(std::span(argument.value)), argument.range.size()};
    Storage *storage = argument.storage.get();
    if (storage == nullptr) continue;
    const std::size_t position = std::ranges::find(storages_, storage) - storages_.begin();
    if (position == storages_.size()) storages_.push_back(storage);
    bindings_.push_back({i, std::uint32_t(position), argument.range});
    storage->on_loan = {};
    storage->require_alignment(kernel().use(i).alignment);
    has_images_ = has_images_ || argument.image;
  }
}

std::vector<std::uint64_t> BoundLaunch::sizes() const {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(storages_.size());
  for (const Storage *storage : storages_) sizes.push_back(storage->size());
  return sizes;
}

bool BoundLaunch::uses_addresses() const {
  return may_store_addresses(kernel().metadata()) || anchored_device(std::nullopt) != nullptr;
}

Device *BoundLaunch::anchored_device(std::optional<std::size_t> chosen) const {
  if (kernel().metadata().addresses == metadata::AddressUse::None) return nullptr;
  Device *loose = nullptr;
  for (const std::size_t index : engine().ranking()) {
    const Anchors &anchors = engine().anchors(index);
    if (anchors.any_firm()) return &anchors.device();
    if (anchors.any() && loose == nullptr && !anchors.device().failed()) loose = &anchors.device();
  }
  return chosen || kernel().tied() ? nullptr : loose;
}

std::vector<DeviceBuffer> BoundLaunch::allocate(Device &device,
                                                std::span<const plan::Touch> touches) const {
  Residency &residency = engine().residency(device.index());
  residency.admit(storages_, compact(device) ? plan::windows(touches, sizes(), residency.capacity())
                                             : std::vector<Range>());
  return buffers(device);
}

std::vector<DeviceBuffer> BoundLaunch::buffers(Device &device) const {
  const metadata::Kernel &described = kernel().metadata();
  std::vector<DeviceBuffer> buffers;
  buffers.reserve(bindings_.size());
  for (const plan::Binding &binding : bindings_) {
    Storage &storage = *storages_[binding.storage];
    if (const auto &image = launch_.arguments[binding.parameter].image) {
      buffers.push_back(image->object(device));
      continue;
    }
    const bool constant_part =
        described.parameters[binding.parameter].kind == ParameterKind::ConstantBuffer &&
        storage.size() > smallest_constant_limit && storage.addressable(device, binding.range) &&
        (binding.range.begin - storage.buffer(device).origin) % device.info().alignment == 0;
    buffers.push_back(!described.rewritten || constant_part ? storage.view(device, binding.range)
                                                            : storage.buffer(device));
  }
  return buffers;
}

void BoundLaunch::set_arguments(Device &device, ArgumentSetter &setter,
                                std::span<const DeviceBuffer> buffers,
                                const plan::Index3 &first_group) const {
  const metadata::Kernel &described = kernel().metadata();
  const DeviceBuffer null;
  auto next = buffers.begin();
  for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
    const Argument &argument = launch_.arguments[i];
    const ParameterKind kind = described.parameters[i].kind;
    if (kind == ParameterKind::Value) {
      setter.set(argument.value);
    } else if (kind == ParameterKind::Local) {
      setter.set(bytes_of(argument.local_size), argument.local_size, nullptr);
    } else if (kind == ParameterKind::Sampler) {
      cl_sampler sampler = argument.sampler->object(device);
      setter.set(bytes_of(argument.sampler->serial()), sizeof(cl_sampler), &sampler);
    } else {
      const DeviceBuffer &buffer = argument.storage ? *next++ : null;
      setter.set(bytes_of(buffer.serial), sizeof(cl_mem), &buffer.buffer);
    }
  }
  if (!described.rewritten) return;

  setter.set(first_group);
  setter.set(grid_.groups);
  setter.set(grid_.offset);
  next = buffers.begin();
  for (std::size_t i = 0; i < launch_.arguments.size(); ++i) {
    const Argument &argument = launch_.arguments[i];
    const cl_long origin = argument.storage ? next++->origin - cl_long(argument.range.begin) : 0;
    if (is_buffer(described.parameters[i].kind)) setter.set(bytes_of(origin));
  }
}

Sequence BoundLaunch::enqueue(Device &device, std::span<const DeviceBuffer> buffers,
                              const plan::Box &box, Watch watch,
                              const std::function<void()> &entered) const {
  if (!has_images_) return enqueue_kernel(device, buffers, box, std::move(watch), entered);
  for (const Argument &argument : launch_.arguments)
    if (argument.image) argument.image->load(device, *argument.storage, argument.range);
  const bool awaited = watch.event;
  Sequence last = enqueue_kernel(device, buffers, box, std::move(watch), entered);
  for (const plan::Binding &binding : bindings_)
    if (const Argument &argument = launch_.arguments[binding.parameter];
        argument.image && kernel().use(binding.parameter).writes)
      last = argument.image->store(device, *argument.storage, argument.range, {awaited});
  return last;
}

Sequence BoundLaunch::enqueue_kernel(Device &device, std::span<const DeviceBuffer> buffers,
                                     const plan::Box &box, Watch watch,
                                     const std::function<void()> &entered) const {
  Kernel::Instance &instance = kernel().instance(device);
  const metadata::Kernel &described = kernel().metadata();
  std::array<std::size_t, 3> global{};
  for (unsigned d = 0; d < 3; ++d) global[d] = box.count[d] * grid_.local[d];
  // A kernel that was not rewritten runs exactly as the program asked.
  const bool shifted = !described.rewritten && grid_.offset != plan::Index3{};
  const bool open = !described.rewritten && !launch_.local && !described.required_local_size;

  if (Recorder &recorder = engine().recorder(); recorder.tracing())
    trace_kernel(watch, recorder, kernel().name(), device,
                 box.count[0] * box.count[1] * box.count[2]);
  const Sequence sequence =
      device.submit("the launch", std::move(watch), [&](cl_command_queue queue, cl_event *event) {
        if (entered) entered();
        ArgumentSetter setter(instance);
        set_arguments(device, setter, buffers, box.first);
        if (setter.status() != CL_SUCCESS) return setter.status();
        return device.cl().clEnqueueNDRangeKernel(
            queue, instance.kernel.get(), grid_.dimensions, shifted ? grid_.offset.data() : nullptr,
            global.data(), open ? nullptr : grid_.local.data(), 0, nullptr, event);
      });
  ++enqueued_;
  return sequence;
}

void BoundLaunch::lose_results() const {
  const std::vector<plan::Touch> &touches = kernel().plans().whole(facts());
  for (std::size_t s = 0; s < touches.size(); ++s) storages_[s]->lose(touches[s].own);
}

} // namespace clcl::exec
