#include "exec/launch/automatic.hpp"

#include "exec/order/order.hpp"
#include "exec/programs/variants.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace clcl::exec {

using plan::has;

void measure_due_link(Members &members, Turn &turn) {
  if (!members.primary_link_due() || !turn.order().has_one_turn() ||
      !members.primary().issued().reached())
    return;
  turn.be_alone();
  const Unlocked unlocked(turn.lock);
  members.measure_primary_link();
}

Automatic::Automatic(const BoundLaunch &launch, Device &primary)
    : launch_(launch), members_(launch.memories()), learning_(launch.kernel().learning()),
      primary_(primary), facts_(launch.facts()), machine_(members_.model().current()) {
  size_up();
  sampler_ = learning_.sampler;
}

void Automatic::size_up() {
  std::string values;
  for (const std::uint32_t parameter : learning_.work_parameters)
    values += launch_.launch().arguments[parameter].value;
  const plan::Grid &grid = launch_.grid();
  if (learning_.sampler.timings != nullptr && learning_.grid == grid && learning_.values == values)
    return;
  const auto items = double(grid.group_count() * grid.group_size());
  const double work = metadata::estimate_work(facts_.kernel, grid, facts_.arguments);
  learning_.grid = grid;
  learning_.values = std::move(values);
  const Lock lock(learning_.store->mutex());
  const plan::Shape shape = plan::Shape::of(items, work, grid.group_size());
  learning_.site = launch_.kernel().key();
  for (const auto part : {std::uint64_t(shape.items), std::uint64_t(shape.work), shape.group_size})
    learning_.site = learning_.site * 0x9e3779b97f4a7c15 + part;
  learning_.sampler = {learning_.store, &learning_.history->timings(shape), items * work,
                       !may_split(facts_.kernel) ? 0 : members_.model().twins(primary_.index())};
}

plan::Situation Automatic::situation() const {
  return {*machine_,       facts_,           storages_, *sampler().timings,
          sampler().units, primary_.index(), ready_,    learning_.seconds};
}

std::uint64_t Automatic::missing_bytes(const Device &device) const {
  std::uint64_t bytes = 0;
  for (const plan::Binding &binding : launch_.bindings()) {
    const Storage &storage = *launch_.storages()[binding.storage];
    const Region &valid = storage.directory().valid(storage.memory(device));
    if (!valid.contains(binding.range)) bytes += (Region(binding.range) - valid).size();
  }
  return bytes;
}

std::optional<std::pair<Device *, const char *>> Automatic::shortcut() {
  Device *device = &primary_;
  if (!launch_.storages().empty())
    if (const auto home = launch_.storages()[0]->history.home;
        home && launch_.kernel().accepts(members_.device(*home), launch_.grid().local))
      device = &members_.device(*home);

  const Lock lock(learning_.store->mutex());
  const plan::Situation now = situation();
  if (!now.timings.knows(device->index())) device = &primary_;
  const std::optional<double> known = now.seconds(device->index(), false);
  const double time = known ? *known : plan::guess_seconds(now);
  seen_ = now.seconds(primary_.index(), false).has_value();
  learning_.latest_seconds = seconds_ = time;
  brief_ = time < plan::tuning.least_seconds_to_balance;
  wants_time_ =
      now.timings.alone[device->index()].samples < 3 || (!brief_ && ++learning_.launches % 8 == 0);
  // Otherwise a program that never waits has enqueued all its work before any time is known.
  if (!seen_ && !Fence(learning_.awaited).reached()) return std::nullopt;
  // Until the loop has been found again, launches that decide alone would move its data about.
  if (!brief_ && members_.has_gpu_team(primary_.index()) &&
      learning_.store->keeps(learning_.site, primary_.index()))
    return std::pair(&primary_, "its loop has been fastest on one device");
  if (missing_bytes(*device) > plan::tuning.negligible_bytes) return std::nullopt;
  if (brief_) return std::pair(device, "the launch is too short to gain from more devices");

  // Results that go straight back to the host may be worth streaming.
  const bool streams =
      machine_->devices[device->index()].overlaps &&
      std::ranges::any_of(launch_.storages(), [](const Storage *storage) ENGINE_LOCKED {
        return storage->history.writes_back();
      });
  if (!known || streams) return std::nullopt;
  if (!plan::others_could_help(now, device->index(), time))
    return std::pair(device, "the other devices are too slow to help");
  if (learning_.seconds_settled < time) return std::nullopt;
  learning_.seconds_settled -= time;
  sampler().timings->seconds += time;
  learning_.seconds += time;
  return std::pair(device, "one device is forecast to be fastest");
}

Fence Automatic::awaited_timing() const { return seen_ ? Fence() : learning_.awaited; }

std::vector<Device *> Automatic::awaited_builds() const {
  std::vector<Device *> twins;
  if (seconds_ < plan::tuning.least_seconds_to_await_builds || !may_split(facts_.kernel))
    return twins;
  for (std::size_t i = 0; i < members_.size(); ++i)
    if (Device &device = members_.device(i); has(members_.model().twins(primary_.index()), i) &&
                                             !launch_.kernel().program().ready(device))
      twins.push_back(&device);
  return twins;
}

void Automatic::survey() {
  for (const Storage *storage : launch_.storages()) storages_.push_back(storage->state());
  const plan::DeviceSet excluded = *learning_.probing | members_.tenancy().busy_elsewhere();
  Kernel &kernel = launch_.kernel();
  for (std::size_t i = 0; i < members_.size(); ++i)
    if (const Device &device = members_.device(i); kernel.accepts(device, launch_.grid().local) &&
                                                   kernel.program().ready(device) &&
                                                   !has(excluded, i))
      ready_ |= plan::DeviceSet(1) << i;
}

plan::Decision Automatic::decide() {
  learning_.awaited = {};
  survey();
  const Lock lock(learning_.store->mutex());
  seen_ = situation().seconds(primary_.index(), false).has_value();
  return learning_.balancer.decide(situation(), launch_.kernel().plans());
}

std::vector<Probe> Automatic::probes(const plan::Decision &decision) const {
  const Lock lock(learning_.store->mutex());
  const plan::Situation now = situation();
  const auto most_bytes = std::uint64_t(plan::tuning.probe_budget * now.timings.seconds *
                                        machine_->devices[primary_.index()].link.download_rate);
  std::vector<Probe> due;
  for (std::size_t i = 0; i < members_.size(); ++i)
    if (Device &device = members_.device(i); !has(decision.devices | *learning_.probing, i) &&
                                             launch_.kernel().accepts(device, launch_.grid().local))
      if (const auto groups = plan::groups_to_probe(now, i, decision.seconds))
        due.push_back({&device, decision.division, *groups, most_bytes, sampler_});
  return due;
}

void Automatic::begin(const plan::Decision &decision) {
  Kernel &kernel = launch_.kernel();
  const Lock lock(learning_.store->mutex());
  plan::Timings &timings = *sampler().timings;
  // Trying a device again is cheap only where a probe can do it.
  if (!kernel.metadata().reason) timings.note_decision(decision.devices, primary_.index());
  timings.seconds += seen_ ? decision.seconds : 0;
  learning_.seconds += decision.seconds;
  learning_.seconds_settled =
      seen_ && decision.chunks.size() == 1 ? plan::tuning.seconds_between_decisions : 0;
  wants_time_ = wants_time_ || timings.alone[*decision.chunks[0].device].samples < 3;
  learning_.store->note_used(decision.devices & (ready_ | plan::DeviceSet(1) << primary_.index()));
  learning_.store->note_change();
  const plan::Situation now = situation();
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (has(ready_, i) && i != primary_.index() && seen_) members_.measure_link(i);
    if (has(decision.devices, i) || !kernel.accepts(members_.device(i), launch_.grid().local))
      continue;
    const auto known = now.seconds(i, false);
    if (known ? *known < 8 * decision.seconds &&
                    learning_.seconds >= plan::tuning.least_seconds_to_compile
              : plan::deserves_trial(now, i))
      kernel.program().request(members_.device(i));
  }
}

bool Automatic::could_spread() const {
  const Lock lock(learning_.store->mutex());
  const plan::Situation now = situation();
  const double time = now.seconds(primary_.index(), false).value_or(0);
  // Only GPUs take a share without a thread of their own.
  const bool gpus = members_.has_gpu_team(primary_.index());
  if (time < (gpus ? plan::tuning.least_seconds_to_move : plan::tuning.least_seconds_to_balance))
    return false;
  double rate = 0;
  for (std::size_t i = 0; i < members_.size(); ++i)
    if (i != primary_.index()) rate += 1 / plan::likely_seconds(now, i, false).value_or(INFINITY);
  return rate * time > 2 * plan::tuning.least_gain ||
         std::ranges::any_of(launch_.storages(), [&](const Storage *storage) ENGINE_LOCKED {
           return storage->history.launched && storage->history.home != primary_.index();
         });
}

double Automatic::seconds_to_share() const {
  const bool spreads = could_spread();
  const Lock lock(learning_.store->mutex());
  if (const auto known = situation().seconds(primary_.index(), false)) return spreads ? *known : 0;
  return std::has_single_bit(members_.model().peers(primary_.index()))
             ? 0
             : plan::guess_seconds(situation());
}

bool Automatic::lacks_data(bool any) const {
  return missing_bytes(primary_) > (any ? 0 : plan::tuning.negligible_bytes);
}

bool Automatic::lengthy() const {
  const Lock lock(learning_.store->mutex());
  const plan::Situation now = situation();
  return now.seconds(primary_.index(), false).value_or(plan::guess_seconds(now)) >=
         plan::tuning.least_seconds_to_balance;
}

plan::Candidate Automatic::as_candidate(std::span<const plan::Touch> touches,
                                        const std::function<double()> &cpu_over_gpu,
                                        std::vector<Probe> &due) {
  survey();
  const plan::Division division(launch_.grid().groups, 2);
  Lock lock(learning_.store->mutex());
  const plan::Situation now = situation();
  seen_ = now.seconds(primary_.index(), false).has_value();
  const plan::JobCost cost = plan::job_cost(now, touches, cpu_over_gpu);
  lock.unlock();
  const double time = cost.candidate.demands[primary_.index()].seconds;
  const plan::Decision whole{.division = division,
                             .chunks = {{division.all(), primary_.index()}},
                             .devices = ~cost.promising,
                             .seconds = time};
  begin(whole);
  due = probes(whole);
  for (std::size_t i = 0; i < members_.size(); ++i)
    if (has(cost.favoured, i)) launch_.kernel().program().request(members_.device(i));
  learning_.seconds_settled = 0;
  return cost.candidate;
}

double Automatic::load(const Device &device) const {
  if (brief_) return 0;
  const Lock lock(learning_.store->mutex());
  return plan::occupancy(situation(), device.index());
}

void Automatic::started_whole(Completion completion) {
  // Only where the answer would put other devices to work is it worth waiting for.
  if (!seen_ && seconds_ >= plan::tuning.least_guess_to_await_timing &&
      !std::has_single_bit(members_.model().peers(completion.lane->device().index())))
    learning_.awaited = completion;
}

std::function<void(const SplitTimes &)> Automatic::learner(const plan::Decision &decision) const {
  return [sampler = sampler_, groups = double(launch_.grid().group_count()), &members = members_,
          devices = decision.devices, forecast = decision.uncorrected](const SplitTimes &times) {
    for (std::size_t i = 0; i < times.shares.size(); ++i)
      if (has(devices, i) && Variants::disturb(members.device(i))) return;
    const bool beside = std::ranges::count_if(
                            times.shares, [](const auto &share) { return share.groups != 0; }) > 1;
    for (std::size_t i = 0; i < times.shares.size(); ++i)
      if (const SplitTimes::Share &share = times.shares[i];
          share.groups != 0 && share.computing != 0)
        sampler.device_time(i, beside, double(share.groups) / groups, seconds(share.computing));
    if (!times.complete || forecast == 0) return;
    const Lock lock(sampler.store->mutex());
    sampler.timings->corrections[devices].add(seconds(times.duration) / forecast);
  };
}

} // namespace clcl::exec
