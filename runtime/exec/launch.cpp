#include "exec/launch.hpp"

#include "exec/split_run.hpp"
#include "exec/verification.hpp"
#include "exec/whole_run.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

/// Decides where one launch runs, runs it there, and records what happened.
class Launcher {
public:
  Launcher(const Launch &launch, Command &command)
      : kernel_(*launch.kernel), engine_(kernel_.engine()), command_(command),
        lock_(engine_.mutex()), launch_(launch), division_(launch_.grid().groups, 2) {}

  void run() {
    const plan::Schedule *chosen = launch_.launch().schedule;
    const plan::Schedule &schedule = chosen != nullptr ? *chosen : engine_.settings().schedule;
    const std::uint64_t moved = bytes_moved();
    if (command_.device) {
      reason_ = "the program chose the device";
      run_on(engine_.device(*command_.device), division_.all(), true);
    } else if (kernel_.metadata().reason)
      stay(*kernel_.metadata().reason);
    else if (engine_.size() == 1)
      stay("there is only one device");
    else
      run_scheduled(schedule ? schedule : plan::weighted_schedule({}));
    if (!command_.declined) record(bytes_moved() - moved);
  }

private:
  std::uint64_t bytes_moved() const {
    return engine_.recorder().with([](const Recording &all) { return all.bytes_moved; });
  }

  bool usable(const Device &device) const { return kernel_.accepts(device, launch_.grid().local); }

  /// Events slow a launch down, so only the first few and a sample of the rest are timed.
  std::function<void(Interval)> timer() const {
    constexpr std::uint64_t interval = 64;
    const std::uint64_t number = kernel_.count_whole_launch();
    if (number >= 8 && number % interval != 0 && !command_.on_device_time &&
        !engine_.recorder().tracing())
      return {};
    return [&recorder = engine_.recorder(), &record = kernel_.record(),
            told = command_.on_device_time](Interval time) {
      recorder.with([&](Recording &) { ++record.timed_launches, record.timed += time.duration(); });
      if (told) told(time);
    };
  }

  void run_on(Device &device, plan::GroupRange groups, bool last) {
    Watch watch{command_.awaited};
    if (last) watch.on_done = timer();
    command_.fence.add(device, run_whole(launch_, device, division_, groups, watch, lock_, last));
    shares_.emplace_back(device.index(), groups.count);
  }

  /// Runs the groups on `first`, or else on the best other device that can.
  void run_anywhere(Device &first, plan::GroupRange groups, bool last) {
    const auto ranking = engine_.ranking();
    Device *device = &first;
    for (auto next = ranking.begin();;) {
      std::optional<Error> failure;
      try {
        return run_on(*device, groups, last);
      } catch (const Error &error) {
        failure = error;
      }
      if (!lock_) lock_.lock();
      next = std::find_if(next, ranking.end(), [&](std::size_t index) {
        return index != device->index() && usable(engine_.device(index));
      });
      // Part of several boxes may have run, and must not run twice.
      if (next == ranking.end() || division_.boxes(groups).size() > 1) throw Error(*failure);
      kernel_.refused(*device, launch_.grid().local, *failure);
      device = &engine_.device(*next);
    }
  }

  Device &best_device() const {
    for (const std::size_t index : engine_.ranking())
      if (usable(engine_.device(index))) return engine_.device(index);
    return engine_.device(engine_.ranking()[0]);
  }

  void stay(std::string_view reason) { stay(best_device(), reason); }
  void stay(Device &device, std::string_view reason) {
    reason_ = reason;
    run_anywhere(device, division_.all(), true);
  }

  void run_scheduled(const plan::Schedule &schedule) {
    division_ = kernel_.plans().division(launch_.facts(), engine_.size());
    auto chunks = plan::cut(schedule, {division_.all().count, division_.layer(), engine_.size()});
    for (plan::Chunk &chunk : chunks)
      if (chunk.device && !usable(engine_.device(*chunk.device))) chunk.device.reset();

    SplitOptions options;
    for (const std::size_t index : engine_.ranking())
      if (usable(engine_.device(index)) &&
          std::ranges::any_of(chunks, [&](const plan::Chunk &chunk) {
            return chunk.device.value_or(index) == index;
          }))
        options.devices.push_back(&engine_.device(index));
    if (options.devices.size() < 2 || chunks.size() < 2)
      return stay(options.devices.empty() ? best_device() : *options.devices[0],
                  division_.all().count == 1 ? "the launch has only one work-group"
                                             : "the schedule left work for only one device");

    plan_ = kernel_.plans().plan(launch_.facts(), division_, chunks);
    if (!plan_->refusal.empty()) return stay(plan_->refusal);
    command_.declined = command_.may_decline;
    if (command_.declined) return;
    for (Device *device : options.devices) kernel_.program().request(*device);

    for (Device *device : options.devices) kernel_.program().request(*device).wait();
    split(options);
  }

  void split(const SplitOptions &options) {
    std::optional<Verification> verification;
    if (engine_.settings().verify) verification.emplace(launch_, *options.devices[0], lock_);
    const Time start = now();
    const SplitOutcome outcome = run_split(launch_, plan_, options);
    split_time_ += now() - start;
    for (std::size_t i = 0; i < outcome.shares.size(); ++i)
      if (outcome.shares[i].groups != 0) shares_.emplace_back(i, outcome.shares[i].groups);
    for (const plan::GroupRange &groups : outcome.left_over)
      run_anywhere(best_device(), groups, false);
    reason_ = outcome.left_over.empty() ? "one device took all chunks" : "the other devices failed";
    if (verification) verification->compare();
  }

  void record(std::uint64_t moved) const {
    const bool was_split = std::ranges::any_of(
        shares_, [&](const auto &share) { return share.first != shares_[0].first; });
    engine_.recorder().with([&](Recording &) {
      KernelRecord &record = kernel_.record();
      ++record.launches;
      record.bytes_moved += moved;
      if (split_time_ != 0) ++record.timed_launches, record.timed += split_time_;
      for (const auto &[device, groups] : shares_) record.groups[device] += groups;
      if (!was_split) {
        if (record.reason != reason_) record.reason = reason_;
        return;
      }
      ++record.split_launches;
      if (!plan_) return;
      for (const plan::Merge &merge : plan_->merges)
        if (merge.rung) record.rungs.set(std::size_t(*merge.rung));
    });
  }

  Kernel &kernel_;
  Engine &engine_;
  Command &command_;
  std::unique_lock<std::mutex> lock_;
  BoundLaunch launch_;
  plan::Division division_;
  std::shared_ptr<const plan::Plan> plan_;
  std::vector<std::pair<std::size_t, std::uint64_t>> shares_; ///< Devices and their work-groups.
  std::string_view reason_;
  Time split_time_ = 0;
};

} // namespace

void check_range(const Launch &launch) {
  const Kernel &kernel = *launch.kernel;
  const auto fail = [&](cl_int code, const std::string &problem) {
    throw Error(code, fmt::format("kernel '{}': {}", kernel.name(), problem));
  };
  const auto &required = kernel.metadata().required_local_size;
  const plan::Index3 local = launch.local.value_or(required.value_or(plan::Index3{1, 1, 1}));
  if (required && local != *required)
    fail(CL_INVALID_WORK_GROUP_SIZE, fmt::format("it requires the local size {} x {} x {}",
                                                 (*required)[0], (*required)[1], (*required)[2]));
  std::uint64_t items = 1;
  for (unsigned d = 0; d < 3; ++d) {
    const std::uint64_t global = launch.global[d];
    if (global == 0)
      fail(CL_INVALID_GLOBAL_WORK_SIZE, fmt::format("the global size is 0 in dimension {}", d));
    if (__builtin_mul_overflow(items, global, &items) || items > INT64_MAX)
      fail(CL_INVALID_GLOBAL_WORK_SIZE, "the global size has more than 2^63 work-items");
    if (launch.offset[d] > UINT64_MAX - global)
      fail(CL_INVALID_GLOBAL_OFFSET, fmt::format("the global offset overflows in dimension {}", d));
    if (local[d] == 0 || global % local[d] != 0)
      fail(CL_INVALID_WORK_GROUP_SIZE,
           fmt::format("the local size {} does not divide the global size {} in dimension {}",
                       local[d], global, d));
  }

  const Engine &engine = kernel.engine();
  std::uint64_t largest = 0;
  bool sides_fit = false;
  for (std::size_t i = 0; i < engine.size(); ++i) {
    const DeviceInfo &info = engine.device(i).info();
    largest = std::max(largest, info.largest_group);
    sides_fit = sides_fit || std::ranges::equal(local, info.largest_group_sizes, std::less_equal{});
  }
  if (const std::uint64_t size = local[0] * local[1] * local[2]; size > largest || !sides_fit)
    fail(size > largest ? CL_INVALID_WORK_GROUP_SIZE : CL_INVALID_WORK_ITEM_SIZE,
         fmt::format("the local size {} x {} x {} is too large for every device", local[0],
                     local[1], local[2]));
}

void run(const Launch &launch, Command &command) { Launcher(launch, command).run(); }

} // namespace clcl::exec
