#include "exec/jobs/job_queue.hpp"

#include "exec/jobs/models.hpp"
#include "exec/launch/automatic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace clcl::exec {
namespace {

using State = Job::State;

/// Past this many jobs, launches run as they come.
constexpr std::size_t most_jobs = 256;
constexpr std::size_t most_sighted_pairs = 4096;

bool shares_storage(const Job &one, const Job &other) {
  const auto storages = one.launch.storages();
  return std::ranges::find_first_of(storages, other.launch.storages()) != storages.end();
}

/// In proportion to their work-groups, so that the two are spread evenly over the range.
plan::Mix even_mix(const Job &first, const Job &second) {
  constexpr std::uint32_t period = 8;
  const auto own = double(first.launch.grid().group_count());
  const double share = own / (own + double(second.launch.grid().group_count()));
  const std::uint32_t count =
      std::clamp(std::uint32_t(std::lround(period * share)), 1U, period - 1);
  const std::uint32_t common = std::gcd(count, period);
  return {count / common, period / common};
}

} // namespace

JobQueue::JobQueue(Memories &memories, Order &order, Fusions &fusions)
    : memories_(memories), order_(order), fusions_(fusions),
      overlaps_(memories.size() > 1 || memories.device(0).side_lanes() != 0),
      pairs_(memories.settings().fuse == When::Always && !memories.settings().schedule) {}

bool JobQueue::has_company(const BoundLaunch &launch, const Placement &placement) const {
  if (!empty() || crowded_ != 0 || order_.running() != 0) return true;
  // A program's own queues overlap on one device by themselves.
  const bool alone = std::has_single_bit(memories_.model().twins(memories_.ranking()[0]));
  Device &primary = memories_.primary();
  if (alone && placement.lane && primary.side_lanes() != 0 &&
      primary.lane(*placement.lane).load() == 0)
    return false;
  bool occupied = false;
  for (std::size_t i = 0; i < memories_.size(); ++i) {
    const Device &device = memories_.device(i);
    if (device.load() == 0) continue;
    occupied = true;
    for (const auto &[parameter, storage, range] : launch.bindings())
      if (launch.storages()[storage]
              ->pending(device, range, launch.kernel().use(parameter).writes)
              .held_up())
        return false;
  }
  return occupied;
}

bool JobQueue::wants(const BoundLaunch &launch, const Placement &placement) {
  if (placement.job_devices != 0)
    return !pairs_ && memories_.size() > 1 && Job::may_wait(launch, placement.job_devices);
  if (placement.device || launch.schedule()) return false;
  if (pairs_) return Job::may_wait(launch, 0);
  if (!overlaps_ || jobs_.size() >= most_jobs || !has_company(launch, placement) ||
      !Job::may_wait(launch, 0))
    return false;
  Device &primary = launch.kernel().program().first_device();
  const bool beside = !empty() || order_.running() != 0;
  // Behind large transfers, even a small one may wait long.
  const bool congested =
      order_.running() != 0 && std::ranges::any_of(jobs_, [](const Job *job) {
        return job->device != nullptr && job->candidate.demands[job->device->index()].uploads;
      });
  // Behind a launch that fills the device, only transfers could overlap.
  const bool in_turn = !beside && crowded_ == 0 && primary.load() >= 1;
  const Automatic judge(launch, primary);
  const bool wanted = judge.lacks_data(congested) || (!in_turn && judge.lengthy());
  if (beside && wanted)
    crowded_ = plan::tuning.launches_expected_in_company;
  else if (crowded_ != 0)
    --crowded_;
  return wanted;
}

void JobQueue::announce(Job &job) {
  job.number = ++arrivals_;
  jobs_.push_back(&job);
  // A program that never flushes must not pile up work and memory.
  if (jobs_.size() > most_jobs) released_ = arrivals_;
}

void JobQueue::add(Job &job, Pending &command) {
  job.command = &command;
  job.state = State::Waiting;
  job.touches = job.launch.kernel().plans().whole(job.launch.facts());
  job.candidate.demands.assign(memories_.size(), {plan::tuning.least_seconds_to_balance});
  if (pairs_) return;
  size_up(job);
  if (const Placement &placement = command.placement(); placement.job_devices != 0)
    pinned_[placement.job_devices][{~placement.priority, job.number = ++arrivals_}] = &job;
  else
    announce(job);
}

void JobQueue::size_up(Job &job) const try {
  Device &primary = job.launch.kernel().program().first_device();
  Automatic judge(job.launch, primary);
  job.sampler = judge.sampler();
  if (job.command->placement().job_devices == 0)
    job.candidate = judge.as_candidate(
        job.touches,
        [&] { return load_models(memories_.settings())->cpu_over_gpu(job.facts(primary)); },
        job.probes);
} catch (const std::exception &) {
  job.candidate.demands.assign(memories_.size(), {INFINITY});
}

std::vector<plan::Station> JobQueue::stations() const {
  std::vector<plan::Station> all;
  const plan::DeviceSet primaries = memories_.model().twins(memories_.ranking()[0]);
  for (std::size_t i = 0; i < memories_.size(); ++i) {
    const Device &device = memories_.device(i);
    plan::Station &station = all.emplace_back(
        plan::Station{(primaries >> i & 1) != 0, std::max(1U, device.side_lanes())});
    // All that is known of a launch that is no job is that others do better elsewhere.
    if (device.load() != 0) station.backlog = plan::tuning.least_seconds_to_balance;
  }
  const Time present = now();
  for (const Job *job : jobs_) {
    if (job->lane == nullptr) continue;
    plan::Station &station = all[job->device->index()];
    const plan::Demand &demand = job->candidate.demands[job->device->index()];
    // A job that is overdue will take a while yet.
    const double spent = seconds(present - job->start);
    ++station.running;
    station.uploading += job->state == State::Uploading && demand.uploads ? 1 : 0;
    station.load += demand.load;
    station.backlog += demand.load * std::max(demand.seconds - spent, spent / 4);
  }
  return all;
}

bool JobQueue::awaits_shared_input(const Job &job) const {
  return std::ranges::any_of(jobs_, [&](const Job *other) {
    return other->state == State::Uploading && other->device != nullptr &&
           other->candidate.demands[other->device->index()].uploads && shares_storage(job, *other);
  });
}

void JobQueue::dispatch(bool wanted) {
  if (wanted) released_ = arrivals_;
  if (empty()) return;
  if (pairs_) return start_pair();
  while (start_next()) {
  }
}

bool JobQueue::start_next() {
  std::vector<Job *> waiting;
  std::vector<const plan::Candidate *> candidates;
  for (Job *job : jobs_) {
    if (job->state == State::InTurn) return false;
    if (job->state != State::Waiting || awaits_shared_input(*job)) continue;
    waiting.push_back(job);
    candidates.push_back(&job->candidate);
  }
  const std::vector<plan::Station> all = stations();
  const auto placement = plan::place(candidates, all);
  if (!placement) return start_pinned(all);
  for (Job *older : std::span(waiting).first(placement->job)) ++older->candidate.overtaken;
  Job &job = *waiting[placement->job];
  start(job, placement->device ? &memories_.device(*placement->device) : nullptr);
  if (placement->device) find_partner(job, waiting);
  return true;
}

bool JobQueue::start_pinned(std::span<const plan::Station> stations) {
  for (const std::size_t device : memories_.ranking()) {
    auto best = pinned_.end();
    for (auto some = pinned_.begin(); some != pinned_.end() && stations[device].running == 0;
         ++some)
      if ((some->first >> device & 1) != 0 &&
          (best == pinned_.end() || some->second.begin()->first < best->second.begin()->first))
        best = some;
    if (best == pinned_.end()) continue;
    Job &job = *best->second.extract(best->second.begin()).mapped();
    if (best->second.empty()) pinned_.erase(best);
    jobs_.push_back(&job);
    start(job, &memories_.device(device));
    return true;
  }
  return false;
}

void JobQueue::start_pair() {
  Job &first = *jobs_.front();
  if (first.state != State::Waiting || first.number > released_) return;
  first.state = State::InTurn;
  if (const auto next = std::next(jobs_.begin());
      next != jobs_.end() && (*next)->state == State::Waiting &&
      order_.flights_in_way((*next)->operation).reached())
    first.partner = *next;
  order_.start(*first.command);
}

void JobQueue::start(Job &job, Device *device) {
  job.state = device != nullptr ? State::Uploading : State::InTurn;
  job.device = device;
  job.start = now();
  // Programs' queues take the lanes from the first up, and jobs from the last down.
  for (unsigned number = device != nullptr ? device->side_lanes() : 0;
       device != nullptr && job.lane == nullptr; --number)
    if (Lane &lane = device->lane(number);
        number == 0 || std::ranges::count(jobs_, &lane, &Job::lane) == 0)
      job.lane = &lane;
  order_.start(*job.command);
}

void JobQueue::find_partner(Job &first, std::span<Job *const> waiting) {
  Device &device = *first.device;
  if (memories_.settings().fuse == When::Never || device.info().type != CL_DEVICE_TYPE_GPU ||
      waiting.size() < 2)
    return;
  const auto models = load_models(memories_.settings());
  const plan::JobFacts facts = first.facts(device);
  const double time = first.candidate.demands[device.index()].seconds;
  std::size_t tried = 0;
  for (Job *other : waiting) {
    // Both end together, so neither should be much the shorter.
    const double ratio = other->candidate.demands[device.index()].seconds / time;
    if (other == &first || ratio < 0.5 || ratio > 2) continue;
    if (++tried > plan::tuning.most_partners) return;
    const auto mix = models->fusion(facts, other->facts(device));
    if (!mix || !order_.flights_in_way(other->operation).reached()) continue;
    const BoundLaunch &one = first.launch;
    const BoundLaunch &two = other->launch;
    if (sightings_.size() > most_sighted_pairs) sightings_.clear();
    if (unsigned &seen = sightings_[{&one.kernel(), &two.kernel()}];
        seen < plan::tuning.sightings_before_fusing) {
      ++seen;
      continue;
    }
    auto fused = fusions_.find(one, two, device, false);
    if (!fused || !fused->refusal(one, two, device).empty()) continue;
    first.partner = other;
    first.fused = std::move(fused);
    first.mix = *mix;
    other->state = State::Computing;
    return;
  }
}

bool JobQueue::prepare_pair(Job &job, Lock &lock) {
  if (job.partner == nullptr || exiting()) return false;
  const BoundLaunch &one = job.launch;
  const BoundLaunch &two = job.partner->launch;
  Device &device = one.kernel().program().first_device();
  std::shared_ptr<FusedKernel> fused;
  {
    const Unlocked unlocked(lock);
    fused = fusions_.find(one, two, device, true);
  }
  job.fused = std::move(fused);
  job.mix = even_mix(job, *job.partner);
  job.device = &device;
  job.lane = &device.lane(job.command->placement().lane.value_or(0));
  return job.fused && job.fused->refusal(one, two, device).empty();
}

bool JobQueue::run_beside_others(Job &job, Turn &turn) try {
  for (const Probe &probe : std::exchange(job.probes, {})) probe.start(job.launch, turn);
  if (pairs_ ? !prepare_pair(job, turn.lock)
             : job.lane == nullptr || (jobs_.size() == 1 && job.candidate.gains_from_split))
    return false;
  if (!fits_beside_others(job)) return false;
  bool hindered = false;
  const auto uploaded = [&]() ENGINE_LOCKED {
    job.state = State::Computing;
    order_.dispatch(false);
    hindered = stations()[job.device->index()].load > 1.01;
  };
  job.timed = job.sampler.store && (job.number % 16 == 0 || job.sampler.lacks(job.device->index()));
  const Time time = run_job(job, turn.lock, pairs_ ? std::function<void()>() : uploaded);
  if (job.partner == nullptr && job.sampler.store && time != 0)
    job.sampler.job_time(job.device->index(), hindered, seconds(time));
  return true;
} catch (const std::exception &error) {
  // As an ordinary launch, it will try other devices or name its fault.
  if (job.state == State::Computing) warn(error.what());
  return false;
}

void JobQueue::run(Job &job, Turn &turn, const std::function<void(Device *)> &run_alone) {
  if (job.state == State::Done) return turn.fence.add(job.completion);
  const bool ran = run_beside_others(job, turn);
  if (Job *const partner = job.partner) {
    partner->state = ran ? State::Done : State::Waiting;
    if (ran) jobs_.remove(partner), order_.start(*partner->command);
  }
  try {
    if (ran) {
      turn.fence.add(job.completion);
    } else {
      const bool chosen = job.command->placement().job_devices != 0;
      if (!chosen) job.state = State::InTurn;
      run_alone(chosen ? job.device : nullptr);
    }
  } catch (...) {
    jobs_.remove(&job);
    throw;
  }
  jobs_.remove(&job);
}

} // namespace clcl::exec
