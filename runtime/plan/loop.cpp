#include "plan/loop.hpp"

#include "plan/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace clcl::plan {

Layout Layout::single(std::size_t device, std::size_t devices) {
  Layout layout{std::vector<double>(devices), device};
  layout.weights[device] = 1;
  return layout;
}

DeviceSet Layout::devices() const {
  DeviceSet set = 0;
  for (std::size_t d = 0; d < weights.size(); ++d) set |= weights[d] != 0 ? only(d) : 0;
  return set;
}

std::pair<Division, std::vector<Chunk>> Layout::cut(std::uint64_t site, const Grid &grid) const {
  const auto dimension = dimensions.find(site);
  const Division division(grid.groups, dimension != dimensions.end() ? dimension->second : 2);
  if (dimension == dimensions.end()) return {division, {{division.all(), home}}};
  return {division,
          weighted_schedule(weights)({division.all().count, division.layer(), weights.size()})};
}

void Loop::restart(std::size_t period) {
  period_ = period;
  length_ = round_up(6, 2 * period);
  steps_.clear();
  buffers_.clear();
  earlier_sites_ = std::exchange(sites_, {});
}

Loop::Step &Loop::add_step(std::span<const Operand> storages) {
  Step &step = steps_.emplace_back();
  for (const auto &[serial, state] : storages) {
    step.buffers.push_back(std::ranges::find(buffers_, serial, &Buffer::serial) - buffers_.begin());
    if (step.buffers.back() == buffers_.size())
      buffers_.push_back({serial, *state.directory, state});
  }
  return step;
}

void Loop::add(std::uint64_t site, const LaunchFacts &facts, double units,
               std::span<const Operand> storages) {
  if (full()) return;
  Step &step = add_step(storages);
  if (const auto earlier = std::ranges::find(earlier_sites_, site, &Site::key);
      earlier != earlier_sites_.end())
    sites_.splice(sites_.end(), earlier_sites_, earlier);
  const auto known = std::ranges::find(sites_, site, &Site::key);
  step.site = known != sites_.end() ? &*known : &sites_.emplace_back(site, facts.kernel);
  step.grid = facts.grid;
  step.bindings.assign(facts.bindings.begin(), facts.bindings.end());
  step.units = units;
  for (const metadata::Argument &argument : facts.arguments) {
    const auto &copy = step.values.emplace_back(argument.value.begin(), argument.value.end());
    step.arguments.emplace_back(argument).value = copy;
  }
}

void Loop::add(Transfer transfer, std::span<const Operand> storages, Range range,
               std::uint64_t to) {
  if (full()) return;
  Step &step = add_step(storages);
  step.transfer = transfer;
  step.range = range;
  step.to = to;
}

void Loop::add_other() {
  if (!full()) steps_.emplace_back();
}

void Loop::extend_timings(const Machine &machine, std::size_t primary) {
  for (std::size_t d = 0; d < machine.devices.size(); ++d) {
    double own = 0;
    double on_primary = 0;
    for (const Step &step : steps_)
      if (const Site *site = step.site;
          site != nullptr && site->heavy && has(site->timed, d) && has(site->timed, primary)) {
        own += step.units * std::min(site->alone[d], site->beside[d]);
        on_primary += step.units * site->alone[primary];
      }
    if (!machine.devices[d].gpu || !std::isnormal(own / on_primary)) continue;
    for (Site &site : sites_)
      if (site.heavy && !has(site.timed, d) && has(site.timed, primary))
        site.alone[d] = site.beside[d] = site.alone[primary] * own / on_primary;
  }
}

/// Plays the commands once under one layout.
class Loop::Player {
public:
  Player(Loop &loop, const Machine &machine, const Layout &layout, std::size_t primary)
      : candidate{layout}, machine_(machine), primary_(primary), buffers_(loop.buffers_) {
    std::array<double, 2> halves{};
    double work = 0;
    for (std::size_t i = 0; i < loop.steps_.size(); ++i) {
      const Step &step = loop.steps_[i];
      if (i == loop.steps_.size() / 2) candidate.busy.assign(machine.devices.size(), 0);
      halves[i >= loop.steps_.size() / 2] += step.site != nullptr ? launch(step) : transfer(step);
      if (i >= loop.steps_.size() / 2 && step.site != nullptr)
        work += step.units * step.site->weight;
    }
    candidate.cost = work != 0 ? halves[1] / work : INFINITY;
    candidate.work = 2 * work;
    candidate.move = halves[0] > halves[1] ? halves[0] - halves[1] : 0;
  }

  Candidate candidate;

private:
  double launch(const Step &step) {
    Site &site = *step.site;
    const Layout &layout = candidate.layout;
    auto [division, chunks] = layout.cut(site.key, step.grid);
    auto plan = site.plans.plan(step.facts(), division, chunks);
    const auto unable = [&](const Chunk &chunk) { return std::isinf(site.alone[*chunk.device]); };
    if (!plan->refusal.empty() || std::ranges::any_of(chunks, unable)) {
      chunks = {{division.all(), primary_}};
      plan = site.plans.plan(step.facts(), division, chunks);
    }
    std::vector<StorageState> states;
    for (const std::size_t b : step.buffers) {
      states.emplace_back(buffers_[b].state).directory = &buffers_[b].directory;
      states.back().returns = false;
    }
    std::vector<double> seconds = chunks.size() > 1 ? site.beside : site.alone;
    for (double &rate : seconds) rate *= step.units;
    const Forecast result = forecast(machine_, states, *plan, seconds, {.proportional = true});
    for (std::size_t i = 0; chunks.size() > 1 && !candidate.busy.empty() && i < chunks.size(); ++i)
      candidate.busy[result.shares[i].device] += result.shares[i].seconds;

    for (std::size_t s = 0; s < states.size(); ++s) {
      Directory &directory = buffers_[step.buffers[s]].directory;
      for (const Piece &piece : plan->pieces)
        directory.copied(states[s].memory(*piece.chunk.device), piece.touches[s].need);
      for (const Piece &piece : plan->pieces)
        directory.written(states[s].memory(*piece.chunk.device), piece.touches[s].own);
      directory.written(MemoryId::Host, plan->merges[s].contested);
    }
    return result.seconds;
  }

  double transfer(const Step &step) {
    // Each device fills the part that it holds, so no bytes change their place.
    if (step.transfer == Transfer::Fill) return 0;
    Directory &directory = buffers_[step.buffers[0]].directory;
    const double on_host = tuning.copy_rate * machine_.host_cores;
    if (step.transfer == Transfer::Write) {
      // For a split the bytes stop at the host copy, and the next launch pays for the uploads.
      const Layout &layout = candidate.layout;
      const MemoryId memory = layout.dimensions.empty()
                                  ? buffers_[step.buffers[0]].state.memory(layout.home)
                                  : MemoryId::Host;
      directory.written(memory, step.range);
      if (memory == MemoryId::Host) return double(step.range.size()) / on_host;
      const LinkModel &link = machine_.devices[layout.home].link;
      return link.latency + double(step.range.size()) / link.upload_rate;
    }
    double seconds = 0;
    for (const auto &[memory, part] : directory.sources(step.range)) {
      if (step.transfer == Transfer::Copy)
        buffers_[step.buffers.back()].directory.written(
            memory, Range{part.hull().begin - step.range.begin + step.to,
                          part.hull().end - step.range.begin + step.to});
      if (memory == MemoryId::Host)
        seconds += double(part.size()) / on_host;
      else if (const LinkModel &link = machine_.devices[device_of(memory)].link;
               step.transfer == Transfer::Read)
        seconds += link.latency + double(part.size()) / link.download_rate;
    }
    return seconds;
  }

  const Machine &machine_;
  std::size_t primary_;
  std::vector<Buffer> buffers_;
};

Loop::Candidate Loop::price(const Machine &machine, const Layout &layout, std::size_t primary) {
  return Player(*this, machine, layout, primary).candidate;
}

} // namespace clcl::plan
