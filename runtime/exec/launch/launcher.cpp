#include "exec/launch/launcher.hpp"

#include "exec/launch/verification.hpp"

#include <algorithm>
#include <bit>

namespace clcl::exec {

using plan::Chunk;

Launcher::Launcher(const BoundLaunch &launch, const Placement &placement, const Loops &loops,
                   bool coarse)
    : launch_(launch), kernel_(launch.kernel()), memories_(launch.memories()),
      placement_(placement), loops_(loops), coarse_(coarse), division_(launch.grid().groups, 2) {
  std::fill_n(groups_.begin(), memories_.size(), 0);
}

bool Launcher::roomy(const Device &device) const {
  return memories_.residency(device.index()).holds(launch_.storages());
}

bool Launcher::all_roomy() const {
  return std::ranges::all_of(options_.devices,
                             [&](const Device *device) ENGINE_LOCKED { return roomy(*device); });
}

Device &Launcher::best_device() const {
  for (const std::size_t index : memories_.ranking())
    if (usable(memories_.device(index))) return memories_.device(index);
  return kernel_.program().first_device();
}

std::vector<Device *> Launcher::takers(std::span<const Chunk> chunks) const {
  std::vector<Device *> devices;
  for (const std::size_t index : memories_.ranking())
    if (usable(memories_.device(index)) && std::ranges::any_of(chunks, [&](const Chunk &chunk) {
          return chunk.device.value_or(index) == index;
        }))
      devices.push_back(&memories_.device(index));
  return devices;
}

void Launcher::choose() {
  if (device_ != nullptr || !chunks_.empty() || automatic_) return;
  const plan::Schedule &schedule = launch_.schedule();
  if (preferred_ == nullptr && placement_.job_devices != 0)
    preferred_ = &memories_.device(std::countr_zero(placement_.job_devices));
  const auto chosen = preferred_ != nullptr ? preferred_->index() : placement_.device;
  if (Device *anchored = launch_.anchored_device(chosen)) {
    device_ = anchored;
    reason_ = "it may follow an address that another launch has stored";
    // Only an address that is known to have been stored is worth failing for.
    pinned_ = memories_.anchors(anchored->index()).any_firm();
  } else if (chosen) {
    device_ = &memories_.device(*chosen);
    pinned_ = preferred_ == nullptr;
  } else if (!kernel_.metadata().rewritten || (!may_split(kernel_.metadata()) && schedule) ||
             (memories_.size() == 1 && (schedule || (memories_.link(0).staging() == nullptr &&
                                                     memories_.device(0).side_lanes() == 0)))) {
    device_ = &best_device();
  } else if (schedule) {
    choose_by(schedule);
  } else {
    choose_automatically();
  }
}

void Launcher::choose_automatically() {
  const auto quick = automatic_.emplace(launch_, best_device()).shortcut();
  if (loops_.records()) automatic_->want_time();
  if (auto place = loops_.decide(launch_)) {
    laid_out_ = true;
    // A launch that stays whole must not draw all of a storage to its device.
    coarse_ = coarse_ && std::has_single_bit(memories_.team);
    follow(std::move(*place));
  } else if (quick) {
    std::tie(device_, reason_) = *quick;
  } else if (automatic_->awaited_timing().reached() && automatic_->awaited_builds().empty()) {
    follow(automatic_->decide());
  }
}

void Launcher::choose_by(const plan::Schedule &schedule) {
  const plan::Division division = kernel_.plans().division(launch_.facts(), memories_.size());
  auto chunks = plan::cut(schedule, {division.all().count, division.layer(), memories_.size()});
  for (Chunk &chunk : chunks)
    if (chunk.device && !usable(memories_.device(*chunk.device))) chunk.device.reset();
  const std::vector<Device *> &devices = options_.devices = takers(chunks);
  // A device alone gains from chunks if one's transfers can overlap another's kernel.
  const bool streams =
      devices.size() == 1 && memories_.link(devices[0]->index()).staging() != nullptr;
  reason_ = division.all().count == 1 ? "the launch has only one work-group"
                                      : "the schedule left work for only one device";
  if ((devices.size() < 2 && !streams) || chunks.size() < 2) {
    device_ = devices.empty() ? &best_device() : devices[0];
    return;
  }
  if (!streams) reason_ = "one device took all chunks";
  division_ = division;
  chunks_ = std::move(chunks);
}

void Launcher::follow(plan::Decision made) {
  const plan::Decision &decision = decision_.emplace(std::move(made));
  reason_ = decision.why;
  if (decision.chunks.size() == 1) {
    device_ = &memories_.device(*decision.chunks[0].device);
    return;
  }
  if (!std::has_single_bit(decision.devices)) reason_ = "one device finished before another began";
  division_ = decision.division;
  chunks_ = decision.chunks;
  options_ = {takers(chunks_), decision.group_seconds};
  // Timing each piece costs a GPU that streams up to a tenth.
  if (laid_out_ ? loops_.records()
                : !std::has_single_bit(decision.devices) || automatic_->wants_time())
    options_.on_times = automatic_->learner(decision);
}

bool Launcher::is_quick() {
  if (!launch_.aligned()) return false;
  choose();
  if (decision_ && !laid_out_ && !automatic_->probes(*decision_).empty()) return false;
  if (device_ != nullptr && launch_.verifies_variant(*device_)) return false;
  // The plain driver would keep the caller too, and no other device has work to wait for.
  if (device_ != nullptr && memories_.run_inline()) return true;
  if (device_ != nullptr)
    return whole_.emplace(launch_, *device_, division_, division_.all(), coarse_).starts_at_once();
  if (chunks_.empty() || memories_.settings().verify || kernel_.metadata().prints || !all_roomy())
    return false;
  if (decision_ && decision_->seconds < plan::tuning.least_seconds_to_defer &&
      options_.devices[0]->info().runs_inline)
    return true;
  plan_ = kernel_.plans().plan(launch_.facts(), division_, chunks_);
  if (plan_->refusal.empty()) return split_starts_at_once(launch_, *plan_, options_);
  return WholeRun(launch_, *options_.devices[0], division_, division_.all(), coarse_)
      .starts_at_once();
}

void Launcher::run(Turn &turn) {
  const std::uint64_t moved = memories_.recorder().bytes_moved();
  const unsigned enqueued = launch_.enqueued();
  kernel_.routine.device = nullptr;
  try {
    carry_out(turn);
  } catch (...) {
    if (launch_.enqueued() != enqueued) launch_.lose_results();
    throw;
  }
  record(memories_.recorder().bytes_moved() - moved);
}

void Launcher::carry_out(Turn &turn) {
  launch_.take_storages(turn);
  choose();
  if (device_ == nullptr && chunks_.empty()) {
    const Fence timed = automatic_->awaited_timing();
    const std::vector<Device *> twins = automatic_->awaited_builds();
    {
      const Unlocked unlocked(turn.lock);
      for (Device *twin : twins) kernel_.program().request(*twin);
      for (Device *twin : twins) kernel_.program().request(*twin).wait();
      timed.wait_ignoring_errors();
    }
    follow(automatic_->decide());
  }
  if (decision_ && !laid_out_) {
    automatic_->begin(*decision_);
    for (const Probe &probe : automatic_->probes(*decision_)) probe.start(launch_, turn);
  }
  if (device_ == nullptr) return share_out(turn);
  stay(turn, *device_);
}

void Launcher::stay(Turn &turn, Device &device) {
  const bool compact = launch_.compact(device);
  std::optional<Verification> verification;
  if (!compact && launch_.verifies_variant(device)) {
    whole_.reset();
    verification.emplace(launch_, turn, device);
  }
  if (pinned_)
    run_on(turn, device, division_.all(), true);
  else if (preferred_ != nullptr || !compact)
    run_anywhere(turn, device, division_.all(), true);
  else
    run_in_rounds(turn, {{division_.all(), device.index()}}, {&device});
  if (verification) verification->compare();
}

void Launcher::share_out(Turn &turn) {
  if (!decision_) {
    const Unlocked unlocked(turn.lock);
    for (Device *device : options_.devices) kernel_.program().request(*device);
    for (Device *device : options_.devices) kernel_.program().request(*device).wait();
  }
  // What it prints comes after the lines of earlier launches.
  for (std::size_t i = 0; kernel_.metadata().prints && i < memories_.size(); ++i)
    if (!memories_.device(i).failed()) memories_.device(i).issued().wait(turn.lock);
  if (!all_roomy() && kernel_.metadata().reason) return stay(turn, *options_.devices[0]);
  if (!all_roomy()) return run_in_rounds(turn, chunks_, options_.devices);
  if (!plan_) plan_ = kernel_.plans().plan(launch_.facts(), division_, chunks_);
  if (!plan_->refusal.empty()) {
    reason_ = plan_->refusal;
    return stay(turn, *options_.devices[0]);
  }
  std::optional<Verification> verification;
  if (memories_.settings().verify && !kernel_.metadata().prints)
    verification.emplace(launch_, turn, *options_.devices[0]);
  if (sampled() || options_.on_times)
    options_.on_times = [learn = std::move(options_.on_times), &recorder = memories_.recorder(),
                         &record = kernel_.record()](const SplitTimes &times) {
      if (learn) learn(times);
      recorder.with(
          [&](Recording &) { ++record.timed_launches, record.timed += times.longest_share(); });
    };
  split(turn, options_);
  if (verification) verification->compare();
}

void Launcher::split(Turn &turn, const SplitOptions &options) {
  const SplitOutcome outcome = run_split(launch_, turn, plan_, options);
  for (std::size_t i = 0; i < outcome.groups.size(); ++i) groups_[i] += outcome.groups[i];
  for (const plan::Merge &merge : plan_->merges)
    if (merge.strategy) strategies_.set(std::size_t(*merge.strategy));
  for (const plan::GroupRange &groups : outcome.left_over) {
    reason_ = outcome.why;
    for (const plan::GroupRange &part : division_.parts(groups))
      run_anywhere(turn, best_device(), part, false);
  }
}

/// Work-groups that do not talk to each other may run one after another, so rounds need no merge
/// between them.
void Launcher::run_in_rounds(Turn &turn, std::vector<Chunk> chunks,
                             const std::vector<Device *> &devices) {
  turn.be_alone();
  for (std::size_t i = 0; i < chunks.size(); ++i)
    if (!chunks[i].device) chunks[i].device = devices[i % devices.size()]->index();
  std::vector<plan::Capacity> capacities;
  for (std::size_t i = 0; i < memories_.size(); ++i)
    capacities.emplace_back(memories_.residency(i).capacity()).total -=
        memories_.anchors(i).firm_bytes();
  whole_.reset();
  division_ = plan::choose_compact_division(launch_.facts());
  std::vector<plan::Round> rounds;
  try {
    rounds = plan::cut_into_rounds(launch_.facts(), division_, chunks, !kernel_.metadata().reason,
                                   launch_.sizes(), capacities);
  } catch (const std::length_error &error) {
    reason_ = "the buffers do not fit the other devices";
    for (const std::size_t index : memories_.ranking())
      if (Device &device = memories_.device(index); usable(device) && roomy(device))
        return stay(turn, device);
    throw Error(CL_MEM_OBJECT_ALLOCATION_FAILURE, error.what());
  }
  const auto elsewhere = [](const Recording &all) { return all.transfer_time + all.build_time; };
  const Time start = now() - memories_.recorder().with(elsewhere);
  for (const plan::Round &round : rounds) {
    plan_ = std::make_shared<plan::Plan>(plan::make_plan(launch_.facts(), division_, round));
    if (const SplitOptions options{takers(round)}; plan_->refusal.empty() &&
                                                   options.devices.size() == round.size() &&
                                                   !kernel_.metadata().reason) {
      split(turn, options);
      continue;
    }
    for (const Chunk &chunk : round)
      for (const plan::GroupRange &part : division_.parts(chunk.groups))
        run_anywhere(turn, memories_.device(*chunk.device), part, false);
  }
  memories_.recorder().with([&](Recording &all) {
    ++kernel_.record().timed_launches;
    kernel_.record().timed += std::max<Time>(now() - elsewhere(all) - start, 0);
  });
}

void Launcher::run_anywhere(Turn &turn, Device &first, plan::GroupRange groups, bool all) {
  const auto ranking = memories_.ranking();
  Device *device = &first;
  for (auto next = ranking.begin();;) {
    const unsigned enqueued = launch_.enqueued();
    try {
      return run_on(turn, *device, groups, all);
    } catch (const DataError &) {
      throw;
    } catch (const Error &error) {
      whole_.reset();
      next = std::find_if(next, ranking.end(), [&](std::size_t index) {
        return index != device->index() && usable(memories_.device(index));
      });
      if (next == ranking.end() || launch_.enqueued() != enqueued) throw;
      kernel_.refused(*device, launch_.grid().local, error);
    }
    device = &memories_.device(*next);
  }
}

bool Launcher::sampled() const {
  const bool due = kernel_.sample_due();
  kernel_.count_sample();
  return due || placement_.timekeeper || memories_.recorder().tracing();
}

void Launcher::run_on(Turn &turn, Device &device, plan::GroupRange groups, bool all) {
  Watch watch = turn.watch();
  const double load = watch.load = automatic_ ? automatic_->load(device) : 0;
  // An event can cost more than a brief launch, whose end a later wait covers just as well.
  if (automatic_ && automatic_->brief()) watch.event = false;
  const bool teaches = all && automatic_ && (automatic_->wants_time() || kernel_.sample_due());
  if (teaches)
    watch.also_tell([sampler = automatic_->sampler(), index = device.index()](Interval time) {
      sampler.device_time(index, false, 1, seconds(time.duration()));
    });
  if (all && (sampled() || teaches)) time_kernel(watch, kernel_);
  if (!whole_ || !all) whole_.emplace(launch_, device, division_, groups, coarse_ && all);
  const Completion completion = whole_->start(turn, std::move(watch));
  turn.fence.add(completion);
  if (all && automatic_) automatic_->started_whole(completion);
  groups_[device.index()] += groups.count;
  const bool stays_in_loop = laid_out_ && std::has_single_bit(memories_.team);
  if (all && &device == device_ && preferred_ == nullptr && !launch_.schedule() &&
      !memories_.recorder().tracing() && !memories_.settings().verify &&
      (!automatic_ || stays_in_loop || (automatic_->brief() && !automatic_->wants_time())))
    kernel_.routine = {&device,
                       placement_.device,
                       launch_.launch().local,
                       launch_.grid(),
                       automatic_ ? automatic_->sampler().units : 0,
                       automatic_ ? automatic_->site() : 0,
                       load,
                       stays_in_loop || (automatic_ && automatic_->could_spread())};
}

void Launcher::record(std::uint64_t moved) const {
  const std::span groups(groups_.data(), memories_.size());
  const auto chosen = preferred_ != nullptr ? preferred_->index() : placement_.device;
  const bool was_split = std::ranges::count(groups, 0) + 1 < std::ssize(groups);
  std::string_view reason = memories_.size() == 1 ? "there is only one device" : reason_;
  const auto takes_it = [&](std::size_t index) { return usable(memories_.device(index)); };
  if (memories_.size() > 1 && !was_split &&
      std::ranges::count_if(memories_.ranking(), takes_it) == 1)
    reason = kernel_.metadata().relies_on_vendor
                 ? "it may rely on its vendor, and no other device is of that kind"
                 : "the other devices failed or cannot run it";
  if (kernel_.metadata().reason) reason = *kernel_.metadata().reason;
  if (chosen && groups[*chosen] != 0) reason = "the program chose the device";
  memories_.recorder().with([&](Recording &) {
    KernelRecord &record = kernel_.record();
    ++record.launches;
    record.specialized_launches += launch_.specialized() ? 1 : 0;
    record.bytes_moved += moved;
    for (std::size_t i = 0; i < groups.size(); ++i) record.groups[i] += groups[i];
    if (decision_ && !kernel_.metadata().reason) record.choice = decision_->why;
    if (was_split) {
      ++record.split_launches;
      record.strategies |= strategies_;
    } else if (record.reason != reason) {
      record.reason = reason;
    }
  });
}

} // namespace clcl::exec
