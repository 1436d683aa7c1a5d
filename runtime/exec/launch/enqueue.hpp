// The driver calls of a launch.
#pragma once

#include "exec/launch/facts.hpp"
#include "exec/programs/argument_setter.hpp"
#include "exec/programs/variants.hpp"

namespace clcl::exec {

/// Sets the kernel's arguments, and those that splitting added, for a chunk from `first_group` on.
/// `buffer(argument, n)` gives the `DeviceBuffer` for the nth argument that has a storage.
template <class Buffer>
[[gnu::always_inline]] inline void set_arguments(const Launch &launch, const plan::Grid &grid,
                                                 const Device &device, ArgumentSetter &setter,
                                                 const plan::Index3 &first_group, Buffer buffer) {
  using metadata::ParameterKind;
  const Kernel::Use *use = launch.kernel->uses().data();
  std::size_t next = 0;
  for (const Argument &argument : launch.arguments) {
    const ParameterKind kind = use++->kind;
    if (argument.storage) {
      const DeviceBuffer &own = buffer(argument, next++);
      setter.set(bytes_of(own.serial), sizeof(cl_mem), &own.buffer.handle);
    } else if (kind == ParameterKind::Value) {
      setter.set(argument.value);
    } else if (kind == ParameterKind::Local) {
      setter.set(bytes_of(argument.local_size), argument.local_size, nullptr);
    } else if (kind == ParameterKind::Sampler) {
      cl_sampler sampler = argument.sampler->object(device);
      setter.set(bytes_of(argument.sampler->serial()), sizeof(cl_sampler), &sampler);
    } else if (argument.svm != nullptr) {
      setter.set_svm(argument.svm);
    } else {
      setter.set(bytes_of(std::uintptr_t(0)));
    }
  }
  if (!launch.kernel->metadata().rewritten) return;

  setter.set(first_group);
  setter.set(grid.groups);
  setter.set(grid.offset);
  use = launch.kernel->uses().data();
  next = 0;
  for (const Argument &argument : launch.arguments) {
    const cl_long origin =
        argument.storage ? buffer(argument, next++).origin - cl_long(argument.range.begin) : 0;
    if (is_buffer(use++->kind)) setter.set(bytes_of(origin));
  }
}

/// Tells the driver all shared virtual memory that the kernel may reach.
[[gnu::noinline]] inline cl_int declare_svm(Kernel::Instance &instance, const Launch &launch) {
  std::vector<void *> starts;
  starts.reserve(launch.svm.size());
  for (const auto &start : launch.svm) starts.push_back(start.get());
  cl_kernel kernel = instance.kernel.get();
  return driver(kernel).clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                            std::span(starts).size_bytes(), starts.data());
}

/// Enqueues the work-groups of `box` on one of the driver's kernels.
template <class Buffer>
Completion enqueue_instance(Kernel::Instance &instance, const Launch &launch,
                            const plan::Grid &grid, Lane &lane, const plan::Box &box, Watch &&watch,
                            Buffer buffer) {
  Device &device = lane.device();
  const metadata::Kernel &described = launch.kernel->metadata();
  std::array<std::size_t, 3> global{};
  for (unsigned d = 0; d < 3; ++d) global[d] = box.count[d] * grid.local[d];
  // A kernel that was not rewritten runs exactly as the program asked.
  const bool shifted = !described.rewritten && grid.offset != plan::Index3{};
  const bool open = !described.rewritten && !launch.local && !described.required_local_size;
  return lane.submit("the launch", std::move(watch), [&](cl_command_queue queue, cl_event *event) {
    ArgumentSetter setter(instance);
    set_arguments(launch, grid, device, setter, box.first, buffer);
    if (setter.status() != CL_SUCCESS) return setter.status();
    if (const cl_int status = launch.svm.empty() ? CL_SUCCESS : declare_svm(instance, launch);
        status != CL_SUCCESS)
      return status;
    return device.cl().clEnqueueNDRangeKernel(
        queue, instance.kernel.get(), grid.dimensions, shifted ? grid.offset.data() : nullptr,
        global.data(), open ? nullptr : grid.local.data(), 0, nullptr, event);
  });
}

/// Expresses the same work-items in groups of the size `local`, unless the box would cut one.
inline bool change_groups(plan::Grid &grid, plan::Box &box, const plan::Index3 &local) {
  for (unsigned d = 0; d < 3; ++d)
    for (std::uint64_t *groups : {&grid.groups[d], &box.first[d], &box.count[d]}) {
      if (*groups * grid.local[d] % local[d] != 0) return false;
      *groups = *groups * grid.local[d] / local[d];
    }
  grid.local = local;
  return true;
}

struct Enqueued {
  Completion completion;
  bool specialized = false;
};

/// Enqueues the work-groups of `box`, on a variant of the kernel if one is picked and the driver
/// takes it. It needs no mutex of the engine.
template <class Buffer>
Enqueued enqueue_kernel(const Launch &launch, const plan::Grid &grid, Lane &lane,
                        const plan::Box &box, Watch &&watch, Buffer buffer) {
  Device &device = lane.device();
  Kernel::Instance &general = launch.kernel->instance(device);
  if (Variants *variants = variants_for(launch, device);
      variants != nullptr && variants->wants_pick(watch)) {
    auto [variant, on_time] = variants->pick(device, facts_of(launch, grid),
                                             box.count[0] * box.count[1] * box.count[2], watch);
    plan::Grid own_grid = grid;
    plan::Box own_box = box;
    if (!variant) {
      watch.also_tell(std::move(on_time));
    } else if (!variant->local || change_groups(own_grid, own_box, *variant->local)) {
      Watch own = watch;
      own.also_tell(std::move(on_time));
      try {
        return {enqueue_instance(variant->instance, launch, own_grid, lane, own_box, std::move(own),
                                 buffer),
                true};
      } catch (const Error &) {
        variant->failed = true;
      }
    }
  }
  return {enqueue_instance(general, launch, grid, lane, box, std::move(watch), buffer)};
}

} // namespace clcl::exec
