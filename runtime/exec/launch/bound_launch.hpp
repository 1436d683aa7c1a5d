#pragma once

#include "exec/launch/launch.hpp"

namespace clcl::exec {

class ArgumentSetter;

/// Has the watched command appear in the trace as a kernel of so many work-groups.
void trace_kernel(Watch &watch, Recorder &recorder, std::string name, const Device &device,
                  std::uint64_t groups);

/// Has the watched command count towards the time of `kernel` in the report.
void time_kernel(Watch &watch, const Kernel &kernel);

/// A launch with its work-group size settled and its arguments sorted into storages. It refers to
/// the launch, and is made under the engine's mutex.
class BoundLaunch {
public:
  explicit BoundLaunch(const Launch &launch);

  Kernel &kernel() const { return *launch_.kernel; }
  Engine &engine() const { return kernel().engine(); }
  const Launch &launch() const { return launch_; }
  const plan::Grid &grid() const { return grid_; }
  /// Each storage once, in the order of `plan::Binding::storage`.
  std::span<Storage *const> storages() const { return storages_; }
  std::span<const plan::Binding> bindings() const { return bindings_; }
  bool has_images() const { return has_images_; }
  plan::LaunchFacts facts() const {
    return {kernel().metadata(), grid_, values_, bindings_, storages_.size()};
  }

  std::vector<std::uint64_t> sizes() const; ///< Of the storages.

  /// Whether the launch may follow an address that an earlier one has stored, or store one itself.
  bool uses_addresses() const;
  /// The device on which the addresses that it may follow are valid, if it has to run there.
  /// `chosen` is the device that the program named, which only a firm anchor overrules.
  Device *anchored_device(std::optional<std::size_t> chosen) const;

  /// Whether the device has to make do with parts of the storages. A stored address has to reach
  /// all of its buffer, so such a launch gets whole ones or fails.
  bool compact(const Device &device) const {
    return kernel().metadata().addresses != metadata::AddressUse::Stores &&
           !engine().residency(device.index()).holds(storages_);
  }
  /// Allocates what is missing and returns `buffers`. `touches` count only if it is `compact`.
  std::vector<DeviceBuffer> allocate(Device &device, std::span<const plan::Touch> touches) const;
  /// What the device's kernel gets for each binding.
  std::vector<DeviceBuffer> buffers(Device &device) const;

  /// Enqueues the work-groups of `box`. `entered`, if given, is called once the queue is this
  /// thread's. Needs no mutex of the engine.
  Sequence enqueue(Device &device, std::span<const DeviceBuffer> buffers, const plan::Box &box,
                   Watch watch, const std::function<void()> &entered = {}) const;
  /// How many commands with work-groups of this launch the devices have taken.
  unsigned enqueued() const { return enqueued_; }
  /// For a launch that the program counts on, but which has failed: nothing may use what it was to
  /// write.
  void lose_results() const;

  /// Sets the kernel's arguments, and those that splitting added, for a chunk from `first_group`
  /// on.
  void set_arguments(Device &device, ArgumentSetter &setter, std::span<const DeviceBuffer> buffers,
                     const plan::Index3 &first_group) const;

private:
  Sequence enqueue_kernel(Device &device, std::span<const DeviceBuffer> buffers,
                          const plan::Box &box, Watch watch,
                          const std::function<void()> &entered) const;

  const Launch &launch_;
  plan::Grid grid_;
  std::vector<Storage *> storages_;
  std::vector<plan::Binding> bindings_;
  std::vector<metadata::Argument> values_;
  bool has_images_ = false;
  mutable std::atomic<unsigned> enqueued_ = 0;
};

} // namespace clcl::exec
