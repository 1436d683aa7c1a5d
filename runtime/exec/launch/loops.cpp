#include "exec/launch/loops.hpp"

#include <algorithm>

namespace clcl::exec {

using plan::tuning;

namespace {

/// Whether the launch's results go to the host piece by piece, which a layout would not let them.
bool streams(const BoundLaunch &launch) ENGINE_LOCKED {
  return launch.memories().link(launch.memories().ranking()[0]).staging() != nullptr &&
         std::ranges::any_of(launch.bindings(), [&](const plan::Binding &one) ENGINE_LOCKED {
           return one.range.size() >= tuning.bytes_per_direct_piece &&
                  launch.kernel().use(one.parameter).writes &&
                  launch.storages()[one.storage]->history.writes_back();
         });
}

} // namespace

bool Loops::concerns(const BoundLaunch &launch, const Placement &placement) {
  return launch.memories().has_several_memories() && launch.kernel().metadata().rewritten &&
         !placement.device && placement.job_devices == 0 && !launch.schedule() && !streams(launch);
}

bool Loops::continues_chain(const BoundLaunch &launch) {
  Memories &memories = launch.memories();
  if (!launch.kernel().metadata().rewritten || launch.schedule() ||
      !memories.has_gpu_team(memories.ranking()[0]))
    return false;
  bool chained = false;
  for (const plan::Binding &binding : launch.bindings())
    if (launch.kernel().use(binding.parameter).writes)
      chained |=
          ++launch.storages()[binding.storage]->history.updates_since_host >= tuning.shortest_chain;
  // Lengthy launches that cannot be split gain from other GPUs only as jobs.
  return chained && (!launch.kernel().metadata().reason ||
                     !Automatic(launch, launch.kernel().program().first_device()).lengthy());
}

bool Loops::ends_phase() {
  if (phase_ == Phase::Recording) ending_ = ending_ || loop_.full();
  if (phase_ == Phase::Measuring && !ending_) {
    // The host may be far ahead of the devices.
    const double length = std::max(stretch().seconds, trials_.expected_seconds(work_));
    const std::uint64_t commands = memories_.journal.count() - first_;
    ending_ = length >= length_ && commands != 0 &&
              (commands % loop_.period() == 0 ||
               (length >= 2 * length_ && commands >= 2 * loop_.period()));
  }
  return ending_;
}

void Loops::begin(Phase phase) {
  phase_ = phase;
  ending_ = false;
  start_ = now();
  first_ = memories_.journal.count();
  work_ = 0;
  warming_ = {};
  memories_.recording = phase == Phase::Recording ? &loop_ : nullptr;
  memories_.team = trials_.layout().devices();
  if (phase != Phase::Idle) return;
  pause_ = next_pause_;
  next_pause_ = std::clamp(2 * pause_, tuning.shortest_measurement / 8, tuning.longest_measurement);
}

bool Loops::pauses(Kernel &kernel) {
  work_ += kernel.learning().latest_seconds;
  return std::max(stretch().seconds, work_) < pause_;
}

void Loops::look() {
  const std::size_t period = memories_.journal.period(key_ != 0 ? loop_.period() : 0);
  if (period != 0) loop_.restart(period);
  // Looking is cheap, and the next command may complete a period.
  if (period == 0) next_pause_ = 0;
  begin(period != 0 ? Phase::Recording : Phase::Idle);
}

bool Loops::enter(const BoundLaunch &launch, Turn &turn) {
  bool changed = ending_;
  while (ending_ && !running_.reached()) {
    const Fence running = running_;
    {
      const Unlocked unlocked(turn.lock);
      running.wait_ignoring_errors();
    }
    if (!running.reached()) running_ = {};
  }
  if (ending_) {
    phase_ == Phase::Recording ? end_recording() : end_measuring();
    // The devices are idle, and the new phase should not count this.
    measure_due_link(memories_, turn);
    start_ = now();
  }
  if (phase_ == Phase::Idle && pauses(launch.kernel())) return changed;

  const Automatic judge(launch, launch.kernel().program().first_device());
  const auto site = sites_.find(judge.site());
  // The first period of a trial moves the data, and makes queues and pinned memory.
  if (phase_ == Phase::Recording && memories_.journal.count() - first_ <= loop_.period())
    warming_ = stretch();
  if (trials_.hopeless({stretch().seconds - warming_.seconds, work_ - warming_.work})) {
    give_up();
    look();
    changed = true;
  } else if (phase_ == Phase::Measuring && site == sites_.end() && judge.lengthy()) {
    if (trials_.on_trial()) give_up();
    begin(Phase::Idle);
    changed = true;
  } else if (phase_ == Phase::Idle && (memories_.team != 0 || judge.could_spread())) {
    look();
    changed = true;
  }

  if (site != sites_.end()) work_ += judge.sampler().units * site->second.weight;
  if (phase_ != Phase::Recording) return changed;
  Site &own = sites_[judge.site()];
  own = {launch.launch().kernel, judge.sampler(), launch.grid(), own.weight};
  std::vector<plan::Loop::Operand> operands;
  for (const Storage *storage : launch.storages())
    operands.push_back({storage->serial(), storage->state()});
  loop_.add(judge.site(), launch.facts(), judge.sampler().units, operands);
  return changed;
}

bool Loops::lets_pass(Kernel &kernel) {
  const Kernel::Routine &routine = kernel.routine;
  if (phase_ == Phase::Recording && !loop_.full()) return false;
  // A lengthy launch is routine only as long as its loop and that loop's layout last.
  if (routine.device != nullptr && routine.load != 0 &&
      (memories_.team != plan::only(routine.device->index()) || !sites_.contains(routine.site)))
    return false;
  if (!routine.could_spread || !memories_.has_several_memories()) return true;
  return phase_ == Phase::Idle ? pauses(kernel) : !ends_phase();
}

void Loops::pass(Kernel &kernel) {
  if (phase_ != Phase::Measuring) return;
  if (const auto site = sites_.find(kernel.routine.site); site != sites_.end())
    work_ += kernel.routine.units * site->second.weight;
}

void Loops::leave(const Fence &fence) {
  if (phase_ != Phase::Idle) running_.add(fence);
}

bool Loops::places(const BoundLaunch &launch) const {
  return memories_.team != 0 &&
         sites_.contains(Automatic(launch, launch.kernel().program().first_device()).site());
}

std::optional<plan::Decision> Loops::decide(const BoundLaunch &launch) const {
  if (!places(launch)) return std::nullopt;
  Kernel &kernel = launch.kernel();
  plan::Decision decision{.why = trials_.why()};
  std::tie(decision.division, decision.chunks) =
      trials_.layout().cut(kernel.learning().site, launch.grid());
  for (const plan::Chunk &chunk : decision.chunks) {
    const Device &device = memories_.device(*chunk.device);
    if (!kernel.accepts(device, launch.grid().local) || !kernel.is_built(device))
      return std::nullopt;
    decision.devices |= plan::only(device.index());
  }
  decision.seconds = trials_.expected_seconds(kernel.learning().sampler.units *
                                              sites_.at(kernel.learning().site).weight);
  return decision;
}

plan::LoopTrials::Devices Loops::survey(plan::DeviceSet wanted) {
  const std::size_t primary = memories_.primary().index();
  plan::LoopTrials::Devices devices{primary, ~memories_.tenancy().busy_elsewhere(),
                                    ~plan::DeviceSet()};
  const auto machine = memories_.model().current();
  const auto rate_sites = [&](double least_seconds) ENGINE_LOCKED {
    for (plan::Loop::Site &recorded : loop_.sites()) {
      const Site &site = sites_.at(recorded.key);
      const plan::LaunchFacts facts{recorded.kernel, site.grid};
      const Lock timings(site.sampler.store->mutex());
      plan::rate(recorded,
                 {*machine, facts, {}, *site.sampler.timings, site.sampler.units, primary},
                 least_seconds);
      site.sampler.store->note_used(wanted);
      // A site stays heavy, so that one near the limit does not keep changing the loop.
      recorded.heavy = recorded.heavy || site.weight != 0;
      recorded.weight = site.weight;
    }
  };
  rate_sites(tuning.least_seconds_in_loop);
  if (std::ranges::none_of(loop_.sites(), &plan::Loop::Site::heavy))
    rate_sites(tuning.least_seconds_to_move);
  loop_.extend_timings(*machine, primary);
  for (plan::Loop::Site &recorded : loop_.sites()) {
    const Site &site = sites_.at(recorded.key);
    const std::shared_ptr<Kernel> kernel = site.kernel.lock();
    for (std::size_t i = 0; i < memories_.size(); ++i) {
      Device &device = memories_.device(i);
      if (device.failed()) devices.available &= ~plan::only(i);
      if (!kernel || i == primary) continue;
      if (!kernel->accepts(device, site.grid.local)) {
        recorded.alone[i] = recorded.beside[i] = INFINITY;
        continue;
      }
      if (plan::has(wanted, i)) kernel->program().request(device);
      if (!kernel->is_built(device) || !memories_.measure_link(i)) devices.ready &= ~plan::only(i);
    }
  }
  return devices;
}

void Loops::end_recording() {
  recorded_ = stretch();
  survey();
  std::erase_if(sites_, [&](const auto &site) ENGINE_LOCKED {
    return std::ranges::count(loop_.sites(), site.first, &plan::Loop::Site::key) == 0;
  });
  std::uint64_t key = 0;
  std::shared_ptr<TimingStore> store;
  for (const plan::Loop::Site &site : loop_.sites())
    if (site.heavy) key += site.key;
  for (const auto &[name, site] : sites_)
    if (std::ranges::find(loop_.sites(), name, &plan::Loop::Site::key)->heavy)
      store = site.sampler.store;
  for (const plan::Loop::Site &site : loop_.sites()) {
    if (!site.heavy) continue;
    const Lock timings(store->mutex());
    // A site stays heavy when its time on the primary has been forgotten.
    const double rate = site.alone[memories_.primary().index()];
    const double first = std::isnormal(rate) ? rate : site.weight;
    sites_[site.key].weight = store->loop(key).weights.try_emplace(site.key, first).first->second;
  }
  if (key != key_) {
    const bool laid_out = memories_.team != 0;
    if (trials_.on_trial()) give_up();
    trials_.reset();
    key_ = key, store_ = store;
    length_ = double(loop_.length()) * tuning.seconds_per_recorded_command;
    if (laid_out && key != 0) return look();
  }
  begin(key != 0 ? Phase::Measuring : Phase::Idle);
}

void Loops::end_measuring() {
  const plan::LoopTrials::Stretch measured = stretch();
  if (measured.work == 0) {
    trials_.reset();
    key_ = 0;
    return begin(Phase::Idle);
  }
  const plan::LoopTrials::Devices devices = survey();
  plan::LoopTrials::Advice advice;
  {
    const Lock timings(store_->mutex());
    advice = trials_.review(loop_, *memories_.model().current(), devices, store_->loop(key_),
                            recorded_, measured);
    store_->note_change();
  }
  if (const plan::DeviceSet team = trials_.layout().devices();
      advice.settled && !trials_.on_trial() && std::has_single_bit(team) &&
      team != plan::only(devices.primary))
    memories_.favour(std::countr_zero(team));
  if (advice.wanted != 0) survey(advice.wanted);
  const double reviewing = stretch().seconds - measured.seconds;
  next_pause_ = 0;
  look();
  length_ = std::max(advice.seconds, advice.settled ? reviewing / tuning.review_budget : 0);
}

void Loops::give_up() {
  const Lock timings(store_->mutex());
  trials_.give_up(store_->loop(key_), stretch());
  length_ = tuning.shortest_measurement;
}

} // namespace clcl::exec
