#include "exec/launch/launch.hpp"

#include "exec/jobs/job_queue.hpp"
#include "exec/launch/automatic.hpp"
#include "exec/launch/verification.hpp"
#include "exec/launch/whole_run.hpp"

#include <algorithm>
#include <bit>

namespace clcl::exec {
namespace {

using plan::Chunk;

/// Handing a shorter split launch to another thread would cost more than the caller gains.
constexpr double least_seconds_to_decline = 2e-3;

/// Decides where one launch runs, runs it there, and records what happened.
class Launcher {
public:
  Launcher(const Launch &launch, Command &command, std::unique_lock<std::mutex> &lock)
      : kernel_(*launch.kernel), engine_(kernel_.engine()), command_(command), lock_(lock),
        launch_(launch), division_(launch_.grid().groups, 2) {
    kernel_.count_launch();
  }

  /// Whether the job queue has taken the launch, or it was declined.
  bool defer() {
    const bool may_be_job = command_.device ? command_.in_background : !chosen_schedule();
    return engine_.jobs().take(launch_, may_be_job, command_, lock_);
  }

  void run() {
    const std::uint64_t moved = bytes_moved();
    try {
      choose_and_run();
    } catch (const std::exception &) {
      if (!lock_) lock_.lock();
      if (launch_.enqueued() != 0) launch_.lose_results();
      throw;
    }
    if (!command_.declined) record(bytes_moved() - moved);
  }

private:
  void choose_and_run() {
    const plan::Schedule &schedule = chosen_schedule();
    if (Device *anchored = launch_.anchored_device(command_.device))
      follow_addresses_on(*anchored);
    else if (command_.device && command_.in_background)
      run_anywhere(engine_.device(*command_.device), division_.all(), true);
    else if (command_.device)
      run_on(engine_.device(*command_.device), division_.all(), true);
    else if (!kernel_.metadata().rewritten || (kernel_.metadata().reason && schedule) ||
             (engine_.size() == 1 && (schedule || (engine_.link(0).staging() == nullptr &&
                                                   engine_.device(0).side_queues() == 0))))
      stay(best_device(), {});
    else if (schedule)
      run_scheduled(schedule);
    else
      run_automatic();
  }

  /// Only an address that is known to have been stored is worth failing for.
  void follow_addresses_on(Device &device) {
    reason_ = "it may follow an address that another launch has stored";
    if (engine_.anchors(device.index()).any_firm()) return run_on(device, division_.all(), true);
    stay(device, reason_);
  }

  const plan::Schedule &chosen_schedule() const {
    const plan::Schedule *own = launch_.launch().schedule;
    return own != nullptr ? *own : engine_.settings().schedule;
  }

  std::uint64_t bytes_moved() const {
    return engine_.recorder().with([](const Recording &all) { return all.bytes_moved; });
  }

  bool usable(const Device &device) const { return kernel_.accepts(device, launch_.grid().local); }
  bool roomy(const Device &device) const {
    return engine_.residency(device.index()).holds(launch_.storages());
  }

  Device &best_device() const {
    for (const std::size_t index : engine_.ranking())
      if (usable(engine_.device(index))) return engine_.device(index);
    return kernel_.program().first_device();
  }

  bool declines() { return command_.declined = command_.may_decline; }

  void run_scheduled(const plan::Schedule &schedule) {
    division_ = kernel_.plans().division(launch_.facts(), engine_.size());
    auto chunks = plan::cut(schedule, {division_.all().count, division_.layer(), engine_.size()});
    for (Chunk &chunk : chunks)
      if (chunk.device && !usable(engine_.device(*chunk.device))) chunk.device.reset();
    const SplitOptions options{takers(chunks)};
    // A device alone gains from chunks if one's transfers can overlap another's kernel.
    const bool streams = options.devices.size() == 1 &&
                         engine_.link(options.devices[0]->index()).staging() != nullptr;
    if ((options.devices.size() < 2 && !streams) || chunks.size() < 2)
      return stay(options.devices.empty() ? best_device() : *options.devices[0],
                  division_.all().count == 1 ? "the launch has only one work-group"
                                             : "the schedule left work for only one device");
    if (declines()) return;
    for (Device *device : options.devices) kernel_.program().request(*device);
    for (Device *device : options.devices) kernel_.program().request(*device).wait();
    reason_ = streams ? "the schedule left work for only one device" : "one device took all chunks";
    share_out(chunks, options);
  }

  void run_automatic() {
    Automatic &automatic = automatic_.emplace(launch_, best_device());
    if (const auto quick = automatic.shortcut()) return stay(*quick->first, quick->second);
    if (automatic.awaits_timing() && declines()) return;
    decision_ = automatic.decide();
    const std::vector<Chunk> &chunks = decision_->chunks;
    if (chunks.size() > 1 && decision_->seconds > least_seconds_to_decline && declines()) return;
    automatic.begin(*decision_);
    if (chunks.size() == 1) return stay(engine_.device(*chunks[0].device), decision_->why);

    division_ = decision_->division;
    reason_ = std::has_single_bit(decision_->devices) ? std::string_view(decision_->why)
                                                      : "one device finished before another began";
    const Time start = now();
    if (const auto outcome = share_out(chunks, {takers(chunks), decision_->group_seconds}))
      automatic.finished(*decision_, *outcome, now() - start);
  }

  /// The usable devices that may get one of the chunks, the best first.
  std::vector<Device *> takers(std::span<const Chunk> chunks) const {
    std::vector<Device *> devices;
    for (const std::size_t index : engine_.ranking())
      if (usable(engine_.device(index)) && std::ranges::any_of(chunks, [&](const Chunk &chunk) {
            return chunk.device.value_or(index) == index;
          }))
        devices.push_back(&engine_.device(index));
    return devices;
  }

  void stay(Device &device, std::string_view reason) {
    reason_ = reason;
    if (!launch_.compact(device)) return run_anywhere(device, division_.all(), true);
    run_in_rounds({{division_.all(), device.index()}}, {&device});
  }

  /// Returns the outcome if the chunks ran as one split.
  std::optional<SplitOutcome> share_out(const std::vector<Chunk> &chunks,
                                        const SplitOptions &options) {
    if (!std::ranges::all_of(options.devices,
                             [&](const Device *device) { return roomy(*device); })) {
      run_in_rounds(chunks, options.devices);
      return std::nullopt;
    }
    plan_ = kernel_.plans().plan(launch_.facts(), division_, chunks);
    if (!plan_->refusal.empty()) {
      stay(*options.devices[0], plan_->refusal);
      return std::nullopt;
    }
    std::optional<Verification> verification;
    if (engine_.settings().verify) verification.emplace(launch_, *options.devices[0], lock_);
    SplitOutcome outcome = split(options);
    if (verification) verification->compare();
    return outcome;
  }

  SplitOutcome split(const SplitOptions &options) {
    const Time start = now();
    SplitOutcome outcome = run_split(launch_, plan_, options);
    time_ += now() - start;
    for (std::size_t i = 0; i < outcome.shares.size(); ++i)
      if (outcome.shares[i].groups != 0) shares_.emplace_back(i, outcome.shares[i].groups);
    for (const plan::Merge &merge : plan_->merges)
      if (merge.rung) rungs_.set(std::size_t(*merge.rung));
    for (const plan::GroupRange &groups : outcome.left_over) {
      reason_ = "the other devices failed";
      for (const plan::GroupRange &part : division_.parts(groups))
        run_anywhere(best_device(), part, false);
    }
    return outcome;
  }

  /// Work-groups that do not talk to each other may run one after another, so rounds need no merge
  /// between them.
  void run_in_rounds(std::vector<Chunk> chunks, const std::vector<Device *> &devices) {
    if (declines()) return;
    for (std::size_t i = 0; i < chunks.size(); ++i)
      if (!chunks[i].device) chunks[i].device = devices[i % devices.size()]->index();
    std::vector<plan::Capacity> capacities;
    for (std::size_t i = 0; i < engine_.size(); ++i)
      capacities.emplace_back(engine_.residency(i).capacity()).total -=
          engine_.anchors(i).firm_bytes();
    division_ = plan::choose_compact_division(launch_.facts());
    std::vector<plan::Round> rounds;
    try {
      rounds = plan::cut_into_rounds(launch_.facts(), division_, chunks, !kernel_.metadata().reason,
                                     launch_.sizes(), capacities);
    } catch (const std::length_error &error) {
      for (const std::size_t index : engine_.ranking())
        if (Device &device = engine_.device(index); usable(device) && roomy(device))
          return stay(device, "the buffers do not fit the other devices");
      throw Error(CL_MEM_OBJECT_ALLOCATION_FAILURE, error.what());
    }
    for (const plan::Round &round : rounds) {
      plan_ = std::make_shared<plan::Plan>(plan::make_plan(launch_.facts(), division_, round));
      if (const SplitOptions options{takers(round)}; plan_->refusal.empty() &&
                                                     options.devices.size() == round.size() &&
                                                     !kernel_.metadata().reason) {
        split(options);
        continue;
      }
      for (const Chunk &chunk : round)
        for (const plan::GroupRange &part : division_.parts(chunk.groups))
          run_anywhere(engine_.device(*chunk.device), part, false);
    }
  }

  /// Runs groups that form a box on `first`, or else on the best other device that can.
  void run_anywhere(Device &first, plan::GroupRange groups, bool all) {
    const auto ranking = engine_.ranking();
    Device *device = &first;
    for (auto next = ranking.begin();;) {
      const unsigned enqueued = launch_.enqueued();
      try {
        return run_on(*device, groups, all);
      } catch (const DataError &) {
        throw;
      } catch (const Error &error) {
        if (!lock_) lock_.lock();
        next = std::find_if(next, ranking.end(), [&](std::size_t index) {
          return index != device->index() && usable(engine_.device(index));
        });
        if (next == ranking.end() || launch_.enqueued() != enqueued) throw;
        kernel_.refused(*device, launch_.grid().local, error);
      }
      device = &engine_.device(*next);
    }
  }

  void run_on(Device &device, plan::GroupRange groups, bool all) {
    // An event can cost more than a brief launch, whose end a later wait covers just as well.
    Watch watch{command_.awaited && !(automatic_ && automatic_->brief())};
    if (all) time(watch, device);
    watch.lengthy = automatic_ && !automatic_->brief();
    if (all && automatic_) automatic_->starts_whole(device);
    command_.fence.add(device, run_whole(launch_, device, division_, groups, watch, lock_, all));
    shares_.emplace_back(device.index(), groups.count);
  }

  /// Events slow a launch down, so only the first few and a sample of the rest are timed.
  void time(Watch &watch, const Device &device) const {
    constexpr std::uint64_t interval = 256;
    const std::uint64_t number = kernel_.count_whole_launch();
    const bool teaches = automatic_ && automatic_->wants_time();
    if (number >= 8 && number % interval != 0 && !teaches && !command_.on_device_time &&
        !engine_.recorder().tracing())
      return;
    watch.on_done = [told = command_.on_device_time,
                     lesson = teaches ? automatic_->lesson() : Lesson(),
                     index = device.index()](Interval time) {
      if (lesson.store) lesson.device_time(index, false, 1, seconds(time.duration()));
      if (told) told(time);
    };
    time_kernel(watch, kernel_);
  }

  void record(std::uint64_t moved) const {
    const bool was_split = std::ranges::any_of(
        shares_, [&](const auto &share) { return share.first != shares_[0].first; });
    std::string_view reason = engine_.size() == 1 ? "there is only one device" : reason_;
    if (kernel_.metadata().reason) reason = *kernel_.metadata().reason;
    if (command_.device == shares_[0].first) reason = "the program chose the device";
    engine_.recorder().with([&](Recording &) {
      KernelRecord &record = kernel_.record();
      ++record.launches;
      record.bytes_moved += moved;
      if (time_ != 0) ++record.timed_launches, record.timed += time_;
      for (const auto &[device, groups] : shares_) record.groups[device] += groups;
      if (decision_ && !kernel_.metadata().reason) record.choice = decision_->why;
      if (was_split) {
        ++record.split_launches;
        record.rungs |= rungs_;
      } else if (record.reason != reason) {
        record.reason = reason;
      }
    });
  }

  Kernel &kernel_;
  Engine &engine_;
  Command &command_;
  std::unique_lock<std::mutex> &lock_;
  BoundLaunch launch_;
  plan::Division division_;
  std::optional<Automatic> automatic_;
  std::optional<plan::Decision> decision_;
  std::shared_ptr<const plan::Plan> plan_;

  std::vector<std::pair<std::size_t, std::uint64_t>> shares_; ///< Devices and their work-groups.
  decltype(KernelRecord::rungs) rungs_;
  std::string_view reason_; ///< In case only one device ends up with work.
  Time time_ = 0;           ///< Spent in splits.
};

} // namespace

void run(const Launch &launch, Command &command) {
  JobQueue &jobs = launch.kernel->engine().jobs();
  if (jobs.hold(launch, command)) return;
  std::unique_lock lock = jobs.enter(launch);
  if (Launcher launcher(launch, command, lock); !launcher.defer()) launcher.run();
}

void run_now(const Launch &launch, Command &command, std::unique_lock<std::mutex> &lock) {
  Launcher(launch, command, lock).run();
}

} // namespace clcl::exec
