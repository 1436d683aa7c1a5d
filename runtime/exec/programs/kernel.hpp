#pragma once

#include "exec/programs/learning.hpp"
#include "exec/programs/program.hpp"
#include "plan/plan_cache.hpp"

namespace clcl::exec {

class Variants;

/// One kernel of a program, and what its launches have taught the runtime.
class Kernel {
public:
  Kernel(Program &program, const metadata::Kernel &metadata);
  ~Kernel();

  Program &program() const { return program_; }
  Members &members() const { return program_.members(); }
  const metadata::Kernel &metadata() const { return metadata_; }
  const std::string &name() const { return metadata_.name; }
  /// Stands for the kernel in every run of its program.
  std::uint64_t key() const { return key_; }
  /// Change it only inside `Recorder::with`.
  KernelRecord &record() const { return record_; }

  /// What the kernel does with a parameter, whatever the launch.
  struct Use {
    metadata::ParameterKind kind = {};
    bool writes = false;
    std::uint32_t alignment = 1; ///< The alignment in bytes that the accesses may assume.
  };
  const Use &use(std::size_t parameter) const { return uses_[parameter]; }
  std::span<const Use> uses() const { return uses_; }
  std::span<const metadata::Lookup> lookups() const { return lookups_; }

  /// Null if it can have none.
  Variants *variants() const { return variants_.get(); }

  /// The driver's kernel on one device. Set its arguments only inside `Lane::submit`.
  struct Instance {
    Owned<cl_kernel> kernel;
    /// What each argument was last set to, to skip setting it again.
    struct Argument {
      std::uint64_t size = UINT64_MAX; ///< That value if it is not known.
      std::array<std::uint64_t, 4> bytes{};
      std::vector<char> more = {}; ///< In place of `bytes`, if those are too few.
    };
    std::vector<Argument> arguments;
    std::uint64_t largest_group = 0; ///< As the driver states it.
    std::uint64_t local_memory = 0;  ///< Without that of its arguments.
  };
  static Instance instantiate(const Device &device, cl_program program, const std::string &name);
  /// Waits for the device's build, and throws if that failed. Thread-safe.
  Instance &instance(Device &device) {
    Slot &slot = slots_[device.index()];
    return slot.made ? slot.instance : make_instance(device);
  }
  /// Whether `instance` would return without waiting for a build. Thread-safe.
  bool is_built(const Device &device) const {
    return slots_[device.index()].made || program_.ready(device);
  }
  /// The best device that has an instance, and so can answer questions about the kernel.
  Device &query_device();
  /// Whether the driver takes this as the value of a parameter whose size is not known.
  bool takes_value(std::size_t parameter, std::size_t size, const void *value);

  /// Whether it has effects that its footprints do not show, such as printing.
  bool has_hidden_effects() const {
    return metadata_.addresses != metadata::AddressUse::None || metadata_.prints ||
           !may_split(metadata_);
  }
  /// Whether only the program's first device may run it.
  bool tied() const;
  /// Whether the device can be expected to run groups of this size now. Thread-safe.
  bool accepts(const Device &device, const plan::Index3 &local) const;
  /// Notes that it could not, with a warning the first time. The device then sits out this launch
  /// and the next, and about four times as many after each further refusal in a row. Thread-safe.
  void refused(const Device &device, const plan::Index3 &local, const Error &error);
  /// Counts a launch towards the end of such pauses.
  void count_launch() ENGINE_LOCKED { launches_.store(launches_ + 1, std::memory_order_relaxed); }
  bool launched() const { return launches_ != 0; }

  /// The size of the groups for a launch that leaves it open.
  plan::Index3 open_local_size(const plan::Index3 &global) ENGINE_LOCKED;
  plan::PlanCache &plans() ENGINE_LOCKED { return plans_; }
  Learning &learning() ENGINE_LOCKED { return learning_; }
  /// Whether the next launch is one of those that the report's times rest on. Timing one takes as
  /// long as five others, so only the first few and a sample of the rest are timed.
  bool sample_due() const ENGINE_LOCKED { return sample_due_; }
  void count_sample() ENGINE_LOCKED;

  /// The choice for the latest launch, if the next ones may repeat it.
  struct Routine {
    Device *device = nullptr;
    std::optional<std::size_t> chosen; ///< The device that the caller named.
    std::optional<plan::Index3> local; ///< As the caller gave it.
    plan::Grid grid;
    /// Under `auto`: the size of the launch, as `TimingSampler::units`. Otherwise 0.
    double units = 0;
    std::uint64_t site = 0;    ///< Under `auto`, as in `plan::Layout`.
    double load = 0;           ///< As `Watch::load`, which is 0 for a brief launch.
    bool could_spread = false; ///< Whether a loop of such launches might gain from more devices.
  };
  Routine routine ENGINE_DATA;

private:
  struct Refusal {
    std::uint64_t pause = 0;    ///< In launches.
    std::uint64_t next_try = 0; ///< The number of the launch that ends the pause.
  };
  struct Slot {
    std::atomic<bool> made = false;
    std::atomic<bool> has_refused = false;
    mutable Mutex mutex;
    Instance instance;
    Owned<cl_kernel> trial GUARDED_BY(mutex);
    std::map<plan::Index3, Refusal> refusals GUARDED_BY(mutex); ///< By group size.
  };

  Instance &make_instance(Device &device);

  Program &program_;
  const metadata::Kernel &metadata_;
  std::uint64_t key_;
  KernelRecord &record_;
  std::vector<Use> uses_;
  std::vector<metadata::Lookup> lookups_;
  std::vector<Slot> slots_;
  plan::PlanCache plans_;
  Learning learning_;
  std::unique_ptr<Variants> variants_;
  std::atomic<std::uint64_t> launches_ = 0;
  std::uint64_t samples_ ENGINE_DATA = 0;
  bool sample_due_ ENGINE_DATA = true;
  Time sampled_at_ ENGINE_DATA = 0;
  std::pair<plan::Index3, plan::Index3> last_open_
      ENGINE_DATA = {}; ///< A global size and the choice for it.
};

} // namespace clcl::exec
