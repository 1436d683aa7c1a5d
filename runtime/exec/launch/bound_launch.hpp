#pragma once

#include "exec/launch/launch.hpp"
#include "exec/order/operation.hpp"
#include "exec/tasks/task.hpp"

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
  Memories &memories() const { return Memories::of(kernel().members()); }
  const Launch &launch() const { return launch_; }
  /// The launch's own schedule, or else that of the settings. Empty for `auto`.
  const plan::Schedule &schedule() const {
    return launch_.schedule != nullptr ? *launch_.schedule : memories().settings().schedule;
  }
  const plan::Grid &grid() const { return grid_; }
  /// Each storage once, in the order of `plan::Binding::storage`.
  std::span<Storage *const> storages() const { return storages_; }
  std::span<const plan::Binding> bindings() const { return bindings_; }
  plan::LaunchFacts facts() const {
    return {kernel().metadata(), grid_, values_, bindings_, storages_.size()};
  }
  /// Has the footprints go by an argument's contents, which nothing may change before the launch.
  void know(std::size_t parameter, std::shared_ptr<const plan::Table> table) ENGINE_LOCKED {
    values_[parameter].table = std::move(table);
  }

  std::vector<std::uint64_t> sizes() const; ///< Of the storages.

  /// Whether its storages have lately been used only by whole launches on one device, or on this
  /// one. They then move there altogether, and footprints are no longer evaluated.
  bool at_home(const Device *device = nullptr) const;
  /// Adds what it touches, or if `coarse`, all of its arguments.
  void add_claims(std::vector<Claim> &claims, bool coarse) const ENGINE_LOCKED;

  /// Whether the device's driver can be expected to take groups of this size and their local
  /// memory. It counts as true until the device has built the kernel.
  bool within_limits(Device &device) const;
  /// Whether all storages are aligned for the kernel, so that `take_storages` would move none.
  bool aligned() const;
  /// Ends the storages' loans, and moves those that are not aligned for the kernel.
  void take_storages(Turn &turn) const ENGINE_LOCKED;
  /// One operand for each storage. With `writes_back`, results go to the host copy where the usage
  /// history expects the host to read them.
  std::vector<Operand> operands(std::span<const plan::Touch> touches,
                                bool writes_back) const ENGINE_LOCKED;
  /// One operand for each argument, as if the kernel used all of its bytes.
  std::vector<Operand> coarse_operands() const;
  /// The device on which the addresses that it may follow are valid, if it has to run there.
  /// `chosen` is the device that the program named, which only a firm anchor overrules.
  Device *anchored_device(std::optional<std::size_t> chosen) const ENGINE_LOCKED;

  /// Whether the device has to make do with parts of the storages. A stored address has to reach
  /// all of its buffer, so such a launch gets whole ones or fails.
  bool compact(const Device &device) const ENGINE_LOCKED {
    return kernel().metadata().addresses != metadata::AddressUse::Stores &&
           !memories().residency(device.index()).holds(storages_);
  }
  /// If the device would have to evict for the launch, waits until no other command is running.
  void make_way(Turn &turn, const Device &device) const ENGINE_LOCKED;
  /// After `make_way`: allocates what is missing, and returns `buffers`. `touches` count only if it
  /// is `compact`.
  std::vector<DeviceBuffer> allocate(Lock &lock, Device &device,
                                     std::span<const plan::Touch> touches) const ENGINE_LOCKED;
  /// What the device's kernel gets for each binding.
  std::vector<DeviceBuffer> buffers(Device &device) const ENGINE_LOCKED;

  /// Enqueues the work-groups of `box`. Needs no mutex of the engine.
  Completion enqueue(Lane &lane, std::span<const DeviceBuffer> buffers, const plan::Box &box,
                     Watch watch) const;
  /// How many commands with work-groups of this launch the devices have taken.
  unsigned enqueued() const { return enqueued_; }
  /// Whether any of those commands ran a variant of the kernel.
  bool specialized() const { return specialized_; }
  /// Whether `--verify` has a variant to check if the launch runs whole on the device. Work-groups
  /// that talk to each other need not give the same bytes twice.
  bool verifies_variant(const Device &device) const;
  /// For a launch that the program counts on, but which has failed: nothing may use what it was to
  /// write.
  void lose_results() const ENGINE_LOCKED;

  /// Sets the kernel's arguments, and those that splitting added, for a chunk from `first_group`
  /// on.
  void set_arguments(Device &device, ArgumentSetter &setter, std::span<const DeviceBuffer> buffers,
                     const plan::Index3 &first_group) const;

private:
  const Launch &launch_;
  plan::Grid grid_;
  std::vector<Storage *> storages_;
  std::vector<plan::Binding> bindings_;
  std::vector<metadata::Argument> values_;
  mutable std::atomic<unsigned> enqueued_ = 0;
  mutable std::atomic<bool> specialized_ = false;
};

} // namespace clcl::exec
