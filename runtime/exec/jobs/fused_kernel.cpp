#include "exec/jobs/fusion.hpp"

#include "exec/programs/argument_setter.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

/// Groups that talk to each other in a loop of unknown length may be waiting for each other, and
/// then count on having the device to themselves.
bool groups_may_wait(const metadata::Kernel &kernel) {
  return kernel.reason && !std::ranges::all_of(kernel.loops, &metadata::Loop::exact);
}

/// What is against fusing the launch with any other.
std::optional<std::string> own_refusal(const BoundLaunch &launch, const metadata::FusedPart &part,
                                       const Device &device) {
  if (std::ranges::any_of(launch.launch().arguments,
                          [](const Argument &one) { return !!one.image; }))
    return fmt::format("'{}' takes an image", part.kernel);
  if (part.prints) return fmt::format("'{}' prints, and the output would be mixed", part.kernel);
  if (part.returns_before_barrier && device.info().type == CL_DEVICE_TYPE_GPU)
    return fmt::format("work-items of '{}' may return before a barrier", part.kernel);
  if (groups_may_wait(launch.kernel().metadata()))
    return fmt::format("the work-groups of '{}' may wait for each other", part.kernel);
  // The physical range is at most a period times this, and has 31 bits.
  if (launch.grid().group_count() > metadata::most_fused_groups / 2)
    return fmt::format("'{}' has too many work-groups", part.kernel);
  return std::nullopt;
}

/// Drivers hold whole allocations against the limit.
std::uint64_t constant_bytes_of(const BoundLaunch &launch) {
  std::uint64_t bytes = 0;
  for (const plan::Binding &binding : launch.bindings())
    if (launch.kernel().metadata().parameters[binding.parameter].kind ==
        metadata::ParameterKind::ConstantBuffer)
      bytes += launch.storages()[binding.storage]->size();
  return bytes;
}

/// A kernel whose groups may talk to each other never loops, so that they start in the usual order.
plan::MixedLaunch as_mixed(const BoundLaunch &launch) {
  return {launch.grid().group_count(), !launch.kernel().metadata().reason};
}

void set_range(ArgumentSetter &setter, const plan::Grid &grid) {
  const auto narrow = [](const plan::Index3 &value, cl_uint last) {
    return cl_uint4{{cl_uint(value[0]), cl_uint(value[1]), cl_uint(value[2]), last}};
  };
  setter.set(bytes_of(narrow(grid.groups, 1)));
  setter.set(bytes_of(narrow(grid.local, grid.dimensions)));
  // A split kernel adds the offset itself.
  setter.set(plan::Index3{});
}

} // namespace

FusedKernel::FusedKernel(metadata::Fusion metadata, bool swapped, std::array<bool, 2> specialized,
                         const Device &device, cl_program program)
    : metadata_(std::move(metadata)), swapped_(swapped), specialized_(specialized),
      instance_(Kernel::instantiate(device, program, metadata_.kernel)),
      once_(Kernel::instantiate(device, program,
                                metadata_.kernel + std::string(metadata::once_suffix))),
      limits_{device_info<cl_ulong>(device.info().id, CL_DEVICE_LOCAL_MEM_SIZE),
              device_info<cl_uint>(device.info().id, CL_DEVICE_MAX_CONSTANT_ARGS),
              device_info<std::size_t>(device.info().id, CL_DEVICE_MAX_PARAMETER_SIZE)},
      constant_bytes_(device_info<cl_ulong>(device.info().id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)) {
}

std::string FusedKernel::refusal(const BoundLaunch &a, const BoundLaunch &b,
                                 const Device &device) const {
  const std::array launches{swapped_ ? &b : &a, swapped_ ? &a : &b};
  std::array<std::uint64_t, 2> sizes{}, constants{};
  std::uint64_t local_bytes = std::max(instance_.local_memory, metadata_.local_bytes);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (auto reason = own_refusal(*launches[i], metadata_.parts[i], device))
      return *std::move(reason);
    sizes[i] = launches[i]->grid().group_size();
    constants[i] = constant_bytes_of(*launches[i]);
    for (const Argument &argument : launches[i]->launch().arguments)
      local_bytes += argument.local_size;
  }
  if (auto reason = find_size_conflict(metadata_, sizes)) return *std::move(reason);
  if (auto reason = find_excess(metadata_, local_bytes, limits_)) return *std::move(reason);
  if (constants[0] != 0 && constants[1] != 0 && constants[0] + constants[1] > constant_bytes_)
    return fmt::format("together they need {} bytes of constant memory, and the device allows {}",
                       constants[0] + constants[1], constant_bytes_);
  const std::uint64_t largest =
      std::min<std::uint64_t>(instance_.largest_group, device.info().largest_group_sizes[0]);
  if (const std::uint64_t size = std::max(sizes[0], sizes[1]); size > largest)
    return fmt::format("the fused kernel would need groups of {} work-items, and the device "
                       "allows it {}",
                       size, largest);
  return {};
}

Completion FusedKernel::enqueue(Lane &lane, const BoundLaunch &a,
                                std::span<const DeviceBuffer> a_buffers, const BoundLaunch &b,
                                std::span<const DeviceBuffer> b_buffers, plan::Mix mix,
                                Watch watch) {
  Device &device = lane.device();
  if (mix.first == 0 || mix.first >= mix.period)
    throw Error(CL_INVALID_VALUE,
                fmt::format("{} of {} work-groups is no mix", mix.first, mix.period));
  const std::array launches{swapped_ ? &b : &a, swapped_ ? &a : &b};
  const std::array buffers{swapped_ ? b_buffers : a_buffers, swapped_ ? a_buffers : b_buffers};
  if (swapped_) mix = mix.swapped();
  const auto physical = [&] {
    return plan::physical_groups(mix, as_mixed(*launches[0]), as_mixed(*launches[1]),
                                 device.info().compute_units);
  };
  if (physical() > metadata::most_fused_groups) mix = {};
  const std::size_t local = std::max(a.grid().group_size(), b.grid().group_size());
  const std::size_t global = physical() * local;
  const std::uint64_t periods = physical() / mix.period;
  const bool once = periods * mix.first >= launches[0]->grid().group_count() &&
                    periods * (mix.period - mix.first) >= launches[1]->grid().group_count() &&
                    local <= once_.largest_group;
  Kernel::Instance &instance = once ? once_ : instance_;

  if (Recorder &recorder = a.memories().recorder(); recorder.tracing())
    trace_kernel(watch, recorder, a.kernel().name() + " + " + b.kernel().name(), device,
                 a.grid().group_count() + b.grid().group_count());
  return lane.submit(
      "the fused launch", std::move(watch), [&](cl_command_queue queue, cl_event *event) {
        ArgumentSetter setter(instance);
        for (std::size_t i = 0; i < launches.size(); ++i) {
          launches[i]->set_arguments(device, setter, buffers[i], {});
          set_range(setter, launches[i]->grid());
        }
        setter.set(bytes_of(mix.first));
        setter.set(bytes_of(mix.period));
        if (setter.status() != CL_SUCCESS) return setter.status();
        return device.cl().clEnqueueNDRangeKernel(queue, instance.kernel.get(), 1, nullptr, &global,
                                                  &local, 0, nullptr, event);
      });
}

} // namespace clcl::exec
