// What an engine has done: the facts behind the report, the summary and the trace.
#pragma once

#include "exec/drivers/discovery.hpp"
#include "exec/system/threads.hpp"
#include "plan/merge_plan.hpp"

#include <atomic>
#include <bitset>

namespace clcl::exec {

struct Interval {
  Time start = 0;
  Time end = 0;

  Time duration() const { return end - start; }
};

/// A device, as far as outputs name it.
struct DeviceRecord {
  DeviceRecord() = default;
  DeviceRecord(const DeviceInfo &info)
      : id(info.id), name(info.name), platform_name(info.platform_name) {}

  cl_device_id id = nullptr; ///< Null if the record comes from a file.
  std::string name;
  std::string platform_name;
  std::optional<std::size_t> number; ///< As in `clcl devices`, which lists no sub-devices.
};

/// The launches of all kernels of one name.
struct KernelRecord {
  std::string name;
  std::uint64_t launches = 0;
  std::uint64_t split_launches = 0;
  std::uint64_t fused_launches = 0;
  std::uint64_t specialized_launches = 0;
  std::uint64_t job_launches = 0;    ///< Launches that the job queue ran beside others.
  std::vector<std::uint64_t> groups; ///< By device.
  std::bitset<plan::strategy_names.size()> strategies;
  std::string reason;  ///< Why the latest launch that stayed on one device did so.
  std::string choice;  ///< What the `auto` schedule last chose and why, as a sentence.
  std::string variant; ///< What the variant that ran last assumes.
  double speedup = 0;  ///< Of that variant over the general kernel. 0 if it was not measured.
  std::uint64_t bytes_moved = 0;
  /// The launches that were timed, and their total. Most whole launches are not, to keep them
  /// cheap. A split launch counts with the time for which its busiest device computed.
  std::uint64_t timed_launches = 0;
  Time timed = 0;
  /// Launches that were compared with a whole one of the general kernel, and those that differed.
  std::uint64_t verified_launches = 0;
  std::uint64_t mismatches = 0;

  std::vector<std::string> merges() const;
  /// The time of all launches, if those that were not timed took as long as the others.
  Time estimated_time() const;
};

/// The plain counts of a kernel, with their names in the report.
inline constexpr std::pair<const char *, std::uint64_t KernelRecord::*> kernel_counters[] = {
    {"launches", &KernelRecord::launches},
    {"split_launches", &KernelRecord::split_launches},
    {"fused_launches", &KernelRecord::fused_launches},
    {"specialized_launches", &KernelRecord::specialized_launches},
    {"job_launches", &KernelRecord::job_launches},
    {"bytes_moved", &KernelRecord::bytes_moved},
    {"timed_launches", &KernelRecord::timed_launches},
    {"verified_launches", &KernelRecord::verified_launches},
    {"mismatches", &KernelRecord::mismatches},
};

/// Tells apart the processes that share a trace, and orders them.
using ProcessKey = std::int64_t;

/// A stretch of work on a device or on the host.
struct Activity {
  enum class Kind : std::uint8_t { Kernel, Upload, Download, Merge, Build };
  Kind kind = Kind::Kernel;
  std::string name;
  std::optional<std::size_t> device; ///< Absent for the host.
  Interval interval;
  std::uint64_t amount = 0; ///< Work-groups for a kernel, and bytes otherwise.
  ProcessKey process = 0;
};

/// One command of a program's queue.
struct CommandRecord {
  std::string name; ///< A kernel's, or "read", "write", "copy" and so on.
  std::size_t queue = 0;
  Time queued = 0;
  Time submitted = 0; ///< When nothing held it back any more; 0 if that never happened.
  Interval run = {};
  /// When its callbacks ran or, if it had none, when it was seen to be complete; 0 if never.
  Interval callback = {};
  ProcessKey process = 0;
};

/// The calls of one OpenCL function that returned one error code to the program.
struct RefusalRecord {
  std::string call;
  std::string error; ///< The name of the code.
  std::uint64_t count = 0;
};

struct Recording {
  /// The most activities and commands together, which bounds the memory and the size of a trace.
  static constexpr std::size_t event_limit = 400'000;

  std::vector<DeviceRecord> devices;
  bool profiled = false; ///< The program ran on its own devices, so nothing was to be split.
  std::uint64_t bytes_moved = 0;
  /// For how long some transfer or merge was under way, and for how long some build was.
  Time transfer_time = 0, build_time = 0;
  /// The part of `bytes_moved` that was queued behind other work, and is not in `transfer_time`.
  std::uint64_t untimed_bytes = 0;
  std::deque<KernelRecord> kernels;
  std::vector<RefusalRecord> refusals;
  // Only while tracing.
  std::vector<Activity> activities;
  std::vector<CommandRecord> commands;
  std::uint64_t dropped_events = 0;

  KernelRecord &kernel(const std::string &name);
  /// The sum of all kernels' counts, with their estimated times in `timed`.
  KernelRecord all_kernels() const;
  /// Whether `all_kernels().timed` rests on a sample of the launches.
  bool kernel_time_is_estimate() const;
  /// Adds what another engine did, matching devices by identity and kernels by name.
  void add(const Recording &other);
  /// Adds the counts and times of another engine, without its activities and commands.
  void add_totals(const Recording &other);
  /// Takes away the totals of an earlier state of this recording.
  void subtract_totals(const Recording &earlier);

  std::size_t events() const { return activities.size() + commands.size(); }
  /// Whether there is room for one more event. If not, it counts as dropped.
  bool admit_event();
  /// What outputs call a device: its number in `clcl devices` if all have one, else its position.
  std::size_t device_number(std::size_t position) const;
};

/// A recording that all threads may add to.
class Recorder {
public:
  explicit Recorder(bool tracing) : tracing_(tracing) {}

  bool tracing() const { return tracing_; }
  /// A transfer that was not timed has the interval {0, 0}.
  void add(Activity activity);
  /// Counts time towards the builds, without a bar in the trace.
  void add_build_time(Interval interval);
  /// The recording's `bytes_moved`, read without its lock.
  std::uint64_t bytes_moved() const { return bytes_moved_; }
  /// Calls `function(recording)` under the lock. Kernel records keep their address.
  template <class Function> decltype(auto) with(Function function) {
    const Lock lock(mutex_);
    return function(recording_);
  }

private:
  bool tracing_;
  std::atomic<std::uint64_t> bytes_moved_ = 0;
  Mutex mutex_;
  Recording recording_ GUARDED_BY(mutex_);
  /// The latest unbroken stretches of transfers and of builds.
  Interval transferring_ GUARDED_BY(mutex_), building_ GUARDED_BY(mutex_);
};

} // namespace clcl::exec
