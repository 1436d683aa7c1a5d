// The half of `JobQueue` that starts jobs and runs them.
#include "exec/jobs/fusion.hpp"
#include "exec/jobs/job_entry.hpp"
#include "exec/jobs/job_run.hpp"
#include "exec/jobs/models.hpp"
#include "exec/launch/automatic.hpp"

#include <algorithm>
#include <cmath>

namespace clcl::exec {
namespace {

/// How many of the waiting jobs are considered as a partner for fusing.
constexpr std::size_t most_partners = 8;
/// A build takes a thousand times longer than one fused launch saves, and disturbs the driver.
constexpr unsigned sightings_before_fusing = 64;
constexpr std::size_t most_sighted_pairs = 4096;

bool shares_storage(const Job &one, const Job &other) {
  const auto storages = one.bound().storages();
  return std::ranges::find_first_of(storages, other.bound().storages()) != storages.end();
}

} // namespace

void JobQueue::size_up(Entry &entry) const {
  entry.state = Entry::State::Waiting;
  Device &lead = entry.job.bound().kernel().program().first_device();
  try {
    Automatic judge(entry.job.bound(), lead);
    if (entry.pinned)
      entry.candidate.demands.assign(engine_.size(), {plan::least_seconds_to_balance});
    else
      entry.candidate = judge.as_candidate(entry.job.touches(), [&] {
        return load_models(engine_.settings())->cpu_over_gpu(entry.job.facts(lead));
      });
    entry.lesson = judge.lesson();
  } catch (const std::exception &) {
    entry.candidate.demands.assign(engine_.size(), {INFINITY});
  }
}

std::vector<plan::Station> JobQueue::stations() const {
  std::vector<plan::Station> all;
  const plan::DeviceSet leading = engine_.model().twins(engine_.ranking()[0]);
  for (std::size_t i = 0; i < engine_.size(); ++i) {
    Device &device = engine_.device(i);
    plan::Station &station = all.emplace_back(
        plan::Station{(leading >> i & 1) != 0, std::max(1U, device.side_queues())});
    // All that is known of a launch in the device's own queue is that others do better elsewhere.
    if (device.occupied()) station.backlog = plan::least_seconds_to_balance;
  }
  const Time present = now();
  for (const Entry &entry : entries_) {
    if (!entry.started() || entry.leader != nullptr) continue;
    plan::Station &station = all[entry.device];
    const plan::Demand &demand = entry.candidate.demands[entry.device];
    // A job that is overdue will take a while yet.
    const double spent = seconds(present - entry.start);
    ++station.running;
    station.uploading += entry.state == Entry::State::Uploading && demand.uploads ? 1 : 0;
    station.load += demand.load;
    station.backlog += demand.load * std::max(demand.seconds - spent, spent / 4);
  }
  return all;
}

void JobQueue::dispatch() {
  for (;;) {
    std::vector<Entry *> waiting;
    std::vector<Entry *> pinned;
    std::vector<const plan::Candidate *> candidates;
    for (Entry &entry : entries_) {
      if (entry.state == Entry::State::InTurn) return;
      if (entry.state == Entry::State::Blocked && entry.blockers.empty()) size_up(entry);
      if (entry.state != Entry::State::Waiting || awaits_shared_input(entry)) continue;
      (entry.pinned ? pinned : waiting).push_back(&entry);
      if (!entry.pinned) candidates.push_back(&entry.candidate);
    }
    const std::vector<plan::Station> all = stations();
    auto placement = plan::place(candidates, all);
    for (Entry *entry : pinned)
      if (!placement && all[*entry->pinned].running == 0) {
        placement = plan::Placement{0, entry->pinned};
        waiting = {entry};
      }
    if (!placement) return;
    for (Entry *older : std::span(waiting).first(placement->job)) ++older->candidate.overtaken;

    Entry &entry = *waiting[placement->job];
    entry.state = placement->device ? Entry::State::Uploading : Entry::State::InTurn;
    entry.device = placement->device.value_or(engine_.ranking()[0]);
    entry.start = now();
    Batch batch{{&entry.job}};
    if (placement->device) find_partner(batch, entry, waiting);
    Slot &slot = free_slot(entry.device);
    slot.batch = std::move(batch);
    slot.taken = std::make_shared<std::atomic<bool>>();
    slot.worker.post([this, &slot, taken = slot.taken] {
      if (taken->exchange(true)) return;
      Lock lock = locked();
      work(slot, lock);
    });
  }
}

void JobQueue::help(std::span<const std::shared_ptr<Ticket>> wanted, Lock &lock) {
  for (const auto &slot : slots_)
    if (!slot->batch.jobs.empty() && !*slot->taken &&
        std::ranges::find(wanted, slot->batch.jobs[0]->ticket()) != wanted.end() &&
        !slot->taken->exchange(true))
      return work(*slot, lock);
  lock.unlock();
}

bool JobQueue::awaits_shared_input(const Entry &entry) const {
  return std::ranges::any_of(entries_, [&](const Entry &other) {
    return other.state == Entry::State::Uploading &&
           other.candidate.demands[other.device].uploads && shares_storage(entry.job, other.job);
  });
}

void JobQueue::find_partner(Batch &batch, Entry &first, std::span<Entry *const> waiting) {
  Device &device = engine_.device(first.device);
  if (engine_.settings().fuse == Fuse::Never || device.info().type != CL_DEVICE_TYPE_GPU ||
      waiting.size() < 2)
    return;
  const auto models = load_models(engine_.settings());
  const plan::JobFacts facts = first.job.facts(device);
  const double time = first.candidate.demands[first.device].seconds;
  std::size_t tried = 0;
  for (Entry *other : waiting) {
    // Both end together, so neither should be much the shorter.
    const double ratio = other->candidate.demands[first.device].seconds / time;
    if (other == &first || ratio < 0.5 || ratio > 2) continue;
    if (++tried > most_partners) return;
    const auto mix = models->fusion(facts, other->job.facts(device));
    if (!mix) continue;
    const BoundLaunch &one = first.job.bound();
    const BoundLaunch &two = other->job.bound();
    if (sightings_.size() > most_sighted_pairs) sightings_.clear();
    if (unsigned &seen = sightings_[{&one.kernel(), &two.kernel()}];
        seen < sightings_before_fusing) {
      ++seen;
      continue;
    }
    auto fused = engine_.fusions().find(one.kernel(), two.kernel(), device, false);
    if (!fused || !fused->refusal(one, two, device).empty()) continue;
    batch = {{&first.job, &other->job}, std::move(fused), *mix};
    other->state = first.state;
    other->device = first.device;
    other->leader = &first;
    return;
  }
}

JobQueue::Slot &JobQueue::free_slot(std::size_t device) {
  for (const auto &slot : slots_)
    if (slot->device == device && slot->batch.jobs.empty()) return *slot;
  Slot &slot = *slots_.emplace_back(std::make_unique<Slot>());
  slot.device = device;
  return slot;
}

JobQueue::Entries::iterator JobQueue::find(const Job *job) {
  return std::ranges::find(entries_, job, [](const Entry &entry) { return &entry.job; });
}

void JobQueue::work(Slot &slot, Lock &lock) {
  const Batch &batch = slot.batch;
  Entry &first = *find(batch.jobs[0]);
  Fence fence;
  bool ran = true;
  if (first.state == Entry::State::InTurn ||
      (entries_.size() == 1 && first.candidate.gains_from_split)) {
    first.state = Entry::State::InTurn;
    await({}, lock, Among::Transfers);
    fence = run_in_turn(first.job, lock);
  } else {
    ran = run_beside_others(slot, batch, lock);
  }

  Entries done;
  std::vector<std::shared_ptr<Ticket>> resolved;
  for (const Job *job : batch.jobs) {
    const auto entry = find(job);
    if (!ran) {
      // As an ordinary launch, it will evict what it must, try other devices, or name its fault.
      entry->state = Entry::State::Waiting;
      entry->leader = nullptr;
      entry->pinned.reset();
      entry->candidate.demands.assign(engine_.size(), {INFINITY});
      continue;
    }
    resolved.push_back(job->ticket());
    done.splice(done.end(), entries_, entry);
    for (Entry &later : entries_) std::erase(later.blockers, job);
  }
  slot.batch = {};
  dispatch();
  lock.unlock();
  // Whoever waits may free a buffer's memory at once. This may also be the end of the engine.
  done.clear();
  for (const auto &ticket : resolved) ticket->resolve(fence);
}

bool JobQueue::run_beside_others(Slot &slot, const Batch &batch, Lock &lock) {
  Device &device = engine_.device(slot.device);
  Entry &first = *find(batch.jobs[0]);
  std::vector<const BoundLaunch *> launches;
  launches.reserve(batch.jobs.size());
  for (const Job *job : batch.jobs) launches.push_back(&job->bound());
  std::optional<JobRun> run;
  try {
    if (!fit_beside_others(launches, device)) return false;
    if (!slot.queue && device.side_queues() != 0) slot.queue.emplace(device);
    run.emplace(batch, device, slot.queue ? &*slot.queue : nullptr, lock).upload();
  } catch (const std::exception &) {
    return false;
  }
  for (const Job *job : batch.jobs) find(job)->state = Entry::State::Computing;
  dispatch();
  const bool hindered = stations()[slot.device].load > 1.01;
  const std::optional<Time> time = run->compute();
  if (!time) return false;

  if (!batch.fused) first.lesson.job_time(slot.device, hindered, seconds(*time));
  for (const Job *job : batch.jobs) job->record(device, batch.fused != nullptr);
  return true;
}

} // namespace clcl::exec
