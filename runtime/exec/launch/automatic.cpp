#include "exec/launch/automatic.hpp"

#include <algorithm>
#include <bit>

namespace clcl::exec {
namespace {

/// So little moves faster than a decision is made.
constexpr std::uint64_t negligible_bytes = 256 << 10;
/// After a decision for one device, this much work is done before the next, to keep its cost small.
constexpr double seconds_between_decisions = 5e-3;
/// The share of a kernel's time so far that may go into copying data for a probe.
constexpr double probe_budget = 0.05;
/// A launch this long gains from another device even if that has to load its build first.
constexpr double least_seconds_to_await_builds = 0.2;

constexpr bool has(plan::DeviceSet set, std::size_t device) { return (set >> device & 1) != 0; }

} // namespace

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
  learning_.sampler = {
      learning_.store, &learning_.history->timings(plan::Shape::of(items, work, grid.group_size())),
      items * work, facts_.kernel.reason ? 0 : members_.model().twins(primary_.index())};
}

plan::Situation Automatic::situation() const {
  return {*machine_,       facts_,           storages_, *sampler().timings,
          sampler().units, primary_.index(), ready_};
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
  seconds_ = time;
  brief_ = time < plan::least_seconds_to_balance;
  wants_time_ =
      now.timings.alone[device->index()].samples < 3 || (!brief_ && ++learning_.launches % 8 == 0);
  if (missing_bytes(*device) > negligible_bytes) return std::nullopt;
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
  if (seconds_ < least_seconds_to_await_builds || facts_.kernel.reason) return twins;
  for (std::size_t i = 0; i < members_.size(); ++i)
    if (Device &device = members_.device(i); has(members_.model().twins(primary_.index()), i) &&
                                             !launch_.kernel().program().ready(device))
      twins.push_back(&device);
  return twins;
}

void Automatic::survey() {
  for (const Storage *storage : launch_.storages()) {
    plan::StorageState &state = storages_.emplace_back(
        plan::StorageState{&storage->directory(), 0, storage->history.horizon()});
    for (std::size_t i = 0; i < members_.size(); ++i)
      if (storage->memory(members_.device(i)) == MemoryId::Host)
        state.in_place |= plan::DeviceSet(1) << i;
      else if (storage->direct(members_.device(i)))
        state.direct |= plan::DeviceSet(1) << i;
  }
  Kernel &kernel = launch_.kernel();
  for (std::size_t i = 0; i < members_.size(); ++i)
    if (const Device &device = members_.device(i); kernel.accepts(device, launch_.grid().local) &&
                                                   kernel.program().ready(device) &&
                                                   !has(*learning_.probing, i))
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
  const auto most_bytes = std::uint64_t(probe_budget * now.timings.seconds *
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
  learning_.seconds_settled = seen_ && decision.chunks.size() == 1 ? seconds_between_decisions : 0;
  wants_time_ = wants_time_ || timings.alone[*decision.chunks[0].device].samples < 3;
  learning_.store->note_used(decision.devices & (ready_ | plan::DeviceSet(1) << primary_.index()));
  learning_.store->note_change();
  const plan::Situation now = situation();
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (has(decision.devices, i) || !kernel.accepts(members_.device(i), launch_.grid().local))
      continue;
    const auto known = now.seconds(i, false);
    if (known ? *known < 8 * decision.seconds && learning_.seconds >= plan::least_seconds_to_compile
              : plan::deserves_trial(now, i))
      kernel.program().request(members_.device(i));
  }
}

bool Automatic::lacks_data(bool any) const {
  return missing_bytes(primary_) > (any ? 0 : negligible_bytes);
}

bool Automatic::lengthy() const {
  const Lock lock(learning_.store->mutex());
  const plan::Situation now = situation();
  return now.seconds(primary_.index(), false).value_or(plan::guess_seconds(now)) >=
         plan::least_seconds_to_balance;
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
  if (!seen_ && !std::has_single_bit(members_.model().twins(completion.lane->device().index())))
    learning_.awaited = completion;
}

std::function<void(const SplitTimes &)> Automatic::learner(const plan::Decision &decision) const {
  return [sampler = sampler_, groups = double(launch_.grid().group_count()),
          devices = decision.devices, forecast = decision.uncorrected](const SplitTimes &times) {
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
