#include "plan/balance.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <fmt/core.h>
#include <numeric>

namespace clcl::plan {
namespace {

std::string time_text(double seconds) {
  return seconds < 1 ? fmt::format("{:.3g} ms", 1e3 * seconds) : fmt::format("{:.3g} s", seconds);
}

double effective_speed(const Situation &situation, std::size_t device) {
  return situation.machine.devices[device].nominal_speed * occupancy(situation, device);
}

/// A plan with one piece a device, and what it would take.
struct Option {
  std::shared_ptr<const Plan> plan;
  std::vector<double> weights;
  Forecast forecast;
  double seconds = std::numeric_limits<double>::infinity();
};

class Search {
public:
  Search(const Situation &situation, PlanCache &plans)
      : situation_(situation), machine_(situation.machine), plans_(plans),
        division_(plans.division(situation.facts, machine_.devices.size())),
        alone_(machine_.devices.size()), beside_(machine_.devices.size()) {
    const bool seen = situation.seconds(situation.primary, false).has_value();
    const std::size_t primary_kind = machine_.devices[situation.primary].kind;
    for (std::size_t d = 0; d < alone_.size(); ++d) {
      const bool known =
          seen ? situation.seconds(d, false).has_value() : machine_.devices[d].kind == primary_kind;
      if (seen && !known && (situation.ready & only(d)) != 0 && deserves_trial(situation, d)) {
        alone_[d] = beside_[d] = situation.optimistic_seconds(d);
        candidates_.push_back(d);
      }
      if (!known) continue;
      // A device compiles the kernel anew for its first piece, which has to be earned.
      const bool earned = !seen || situation.timings.knows(d) ||
                          situation.timings.seconds + *situation.seconds(d, false) >=
                              tuning.least_seconds_to_compile;
      if (d != situation.primary && ((situation.ready & only(d)) == 0 || !earned)) continue;
      alone_[d] = seen ? *situation.seconds(d, false) : guess_seconds(situation);
      beside_[d] = seen ? *situation.seconds(d, true) : alone_[d];
      // A probe of a few groups is slower than the real thing, so a near miss earns a real launch.
      if (seen && machine_.devices[d].kind != primary_kind &&
          situation.timings.alone[d].samples < 2)
        alone_[d] /= tuning.probe_optimism;
      candidates_.insert(d == situation.primary ? candidates_.begin() : candidates_.end(), d);
    }
  }

  /// The primary wins a near tie, so that noise does not move a kernel between equals.
  Option best_single() {
    Option best;
    for (const std::size_t device : candidates_) {
      std::vector<double> weights(alone_.size());
      weights[device] = 1;
      Option option = weigh(std::move(weights));
      whole_.emplace(device, forecast(machine_, situation_.storages, *option.plan, beside_,
                                      {situation_.primary})
                                 .seconds);
      if (option.seconds < (1 - tuning.least_gain) * best.seconds) best = std::move(option);
    }
    return best;
  }

  /// After `best_single`. Starts from all devices, and drops the slowest while that helps.
  Option best_split(double to_beat) {
    std::vector<std::size_t> team = candidates_;
    std::ranges::stable_sort(team, {}, [&](std::size_t device) { return whole_[device]; });
    team = within_cores(machine_, std::move(team));
    team.resize(std::min<std::uint64_t>(team.size(), division_.all().count));
    Option best;
    for (; team.size() > 1; team.pop_back()) {
      std::vector<double> weights(alone_.size());
      for (const std::size_t device : team) weights[device] = 1 / whole_[device];
      if (1 / std::reduce(weights.begin(), weights.end()) >= std::min(to_beat, best.seconds)) break;
      // A share's transfers are not in proportion to it, so see what the first cut takes.
      Option option = weigh(weights);
      for (const Forecast::Share &share : option.forecast.shares)
        weights[share.device] /= share.seconds;
      if (Option better = weigh(weights); better.seconds < option.seconds)
        option = std::move(better);
      if (option.seconds < best.seconds) best = std::move(option);
    }
    return best;
  }

  /// Rounds the weights, so that the same plans come up again.
  Option weigh(std::vector<double> weights) {
    const double total = std::reduce(weights.begin(), weights.end());
    for (std::size_t d = 0; d < weights.size(); ++d) {
      if (weights[d] == 0) continue;
      if (std::ranges::find(candidates_, d) == candidates_.end()) return {};
      weights[d] = std::max(1.0, std::round(256 * weights[d] / total));
    }
    const auto chunks = weighted_schedule(weights)({division_.all().count, unit(), weights.size()});
    Option option{plans_.plan(situation_.facts, division_, chunks), std::move(weights)};
    if (!option.plan->refusal.empty()) {
      refusal_ = option.plan->refusal;
      return {};
    }
    option.forecast =
        forecast(machine_, situation_.storages, *option.plan, rates(option), {situation_.primary});
    option.seconds =
        option.forecast.seconds * situation_.timings.correction(option.forecast.devices);
    return option;
  }

  Decision settle(const Option &option, bool seen) const {
    const bool split = option.plan->pieces.size() > 1;
    Decision decision{
        .division = division_, .devices = option.forecast.devices, .seconds = option.seconds};
    if (seen)
      decision.uncorrected =
          forecast(machine_, situation_.storages, *option.plan, rates(option)).seconds;
    const bool adapts = split && option.forecast.on_host;
    for (std::size_t i = 0; i < option.plan->pieces.size(); ++i) {
      const Forecast::Share &share = option.forecast.shares[i];
      const DeviceModel &model = machine_.devices[share.device];
      std::uint64_t pieces = model.overlaps
                                 ? share.bytes / (share.staged ? tuning.bytes_per_staged_piece
                                                               : tuning.bytes_per_direct_piece)
                                 : 1;
      if (adapts && !model.overlaps)
        pieces =
            seen ? std::uint64_t(share.seconds / (50 * model.launch_seconds)) : tuning.most_pieces;
      subdivide(option.plan->pieces[i].chunk, situation_.facts.kernel.reason ? 1 : pieces, model,
                decision.chunks);
    }
    if (adapts) decision.group_seconds = group_seconds(option);
    return decision;
  }

  std::size_t candidates() const { return candidates_.size(); }
  const std::string &refusal() const { return refusal_; }

private:
  std::span<const double> rates(const Option &option) const {
    return option.plan->pieces.size() > 1 ? beside_ : alone_;
  }

  std::uint64_t unit() const {
    return division_.all().count / division_.layer() >= 2 * candidates_.size() ? division_.layer()
                                                                               : 1;
  }

  /// Pieces stay large enough to fill the device several times over.
  void subdivide(const Chunk &chunk, std::uint64_t pieces, const DeviceModel &model,
                 std::vector<Chunk> &chunks) const {
    const std::uint64_t fill =
        std::max(model.compute_units, model.saturation / situation_.facts.grid.group_size());
    const std::uint64_t least = model.compute_units > 1 ? 4 * fill : 1;
    pieces = std::clamp<std::uint64_t>(std::min(pieces, chunk.groups.count / least), 1,
                                       tuning.most_pieces);
    // A GPU runs twice `fill` groups at a time, and a last wave that is not full takes as long.
    const std::uint64_t wave = model.gpu && pieces > 1 ? 2 * fill : 1;
    const std::uint64_t size =
        round_up(round_up(ceil_div(chunk.groups.count, pieces), wave), unit());
    for (std::uint64_t at = chunk.groups.first; at < chunk.groups.end(); at += size)
      chunks.push_back({{at, std::min(size, chunk.groups.end() - at)}, chunk.device});
  }

  /// Devices of one kind differ only by the work in their shares, which a piece takes with it.
  std::vector<double> group_seconds(const Option &option) const {
    std::vector<double> result(alone_.size());
    const auto &shares = option.forecast.shares;
    for (const Forecast::Share &share : shares) {
      double seconds = 0;
      double groups = 0;
      for (std::size_t i = 0; i < shares.size(); ++i) {
        if (machine_.devices[shares[i].device].kind != machine_.devices[share.device].kind)
          continue;
        seconds += shares[i].seconds;
        groups += double(option.plan->pieces[i].chunk.groups.count);
      }
      result[share.device] = seconds / groups;
    }
    return result;
  }

  const Situation &situation_;
  const Machine &machine_;
  PlanCache &plans_;
  Division division_;
  std::vector<double> alone_;
  std::vector<double> beside_;
  std::vector<std::size_t> candidates_; ///< The primary first.
  std::map<std::size_t, double>
      whole_; ///< A candidate's time for everything, at its rate beside others.
  std::string refusal_;
};

} // namespace

std::optional<double> Situation::seconds(std::size_t device, bool beside) const {
  const auto &first = beside ? timings.beside : timings.alone;
  const auto &second = beside ? timings.alone : timings.beside;
  for (const auto *estimates : {&first, &second}) {
    // A first sample may include compiling, so a twin's better one counts instead.
    if ((*estimates)[device].samples > 1) return (*estimates)[device].value * units;
    std::optional<double> least;
    for (std::size_t other = 0; other < estimates->size(); ++other)
      if (const Estimate &estimate = (*estimates)[other];
          estimate && machine.devices[other].kind == machine.devices[device].kind)
        least = std::min(estimate.value * units, least.value_or(INFINITY));
    if (least) return least;
  }
  return std::nullopt;
}

double Situation::optimistic_seconds(std::size_t device) const {
  if (const auto known = seconds(device, false)) return *known;
  return seconds(primary, false).value_or(0) * effective_speed(*this, primary) /
         effective_speed(*this, device) / tuning.most_optimism;
}

double occupancy(const Situation &situation, std::size_t device) {
  const DeviceModel &model = situation.machine.devices[device];
  const Grid &grid = situation.facts.grid;
  const double by_items = double(grid.group_count() * grid.group_size()) / double(model.saturation);
  const double by_groups = double(grid.group_count()) / double(model.compute_units);
  return std::min({1.0, by_items, by_groups});
}

double guess_seconds(const Situation &situation) {
  // Nominal speed counts megahertz, and unoptimised instructions go about two a cycle.
  return situation.units / (2e6 * effective_speed(situation, situation.primary));
}

bool others_could_help(const Situation &situation, std::size_t device, double seconds) {
  double rate = 0;
  for (std::size_t other = 0; other < situation.machine.devices.size(); ++other)
    if (other != device)
      rate += 1 / (situation.optimistic_seconds(other) +
                   situation.machine.devices[other].launch_seconds);
  return rate * seconds > 2 * tuning.least_gain;
}

std::optional<double> likely_seconds(const Situation &situation, std::size_t device, bool beside) {
  const auto &devices = situation.machine.devices;
  // A GPU is no slower beside others, so its own time says more than that of a twin.
  const bool by_share = devices[device].gpu && situation.timings.alone[device].samples < 2 &&
                        situation.timings.beside[device].samples > 1;
  if (const auto known = situation.seconds(device, beside || by_share)) return known;
  const auto on_primary = situation.seconds(situation.primary, false);
  if (!on_primary || devices[device].link.relay_rate == 0 ||
      devices[situation.primary].link.relay_rate == 0)
    return std::nullopt;
  return situation.optimistic_seconds(device) * tuning.most_optimism;
}

void rate(Loop::Site &site, const Situation &situation, double least_seconds) {
  const double on_primary = situation.seconds(situation.primary, false).value_or(0);
  site.heavy = on_primary >= least_seconds;
  const double unknown = site.heavy ? INFINITY : on_primary;
  site.alone.clear(), site.beside.clear(), site.timed = 0;
  for (std::size_t d = 0; d < situation.machine.devices.size(); ++d) {
    if (situation.timings.knows(d)) site.timed |= only(d);
    site.alone.push_back(likely_seconds(situation, d, false).value_or(unknown) / situation.units);
    site.beside.push_back(likely_seconds(situation, d, true).value_or(unknown) / situation.units);
  }
}

std::optional<std::uint64_t> groups_to_probe(const Situation &situation, std::size_t device,
                                             double seconds) {
  const auto on_primary = situation.seconds(situation.primary, false);
  if (!on_primary || situation.seconds(device, false) || situation.facts.kernel.reason)
    return std::nullopt;
  const DeviceModel &model = situation.machine.devices[device];
  const double optimistic = situation.optimistic_seconds(device);
  const double invested = std::min(situation.timings.seconds, situation.seconds_in_process);
  if (invested < tuning.least_seconds_to_probe ||
      seconds < 2 * tuning.least_gain * (optimistic + model.launch_seconds))
    return std::nullopt;
  // Nothing can stop a work-group, and the process waits for it when it exits.
  const std::uint64_t groups = situation.facts.grid.group_count();
  const double waves = double(ceil_div(groups, model.compute_units));
  if (optimistic * tuning.most_optimism * tuning.most_pessimism / waves > std::max(invested, 0.1))
    return std::nullopt;
  return std::min(groups, std::max(groups / 32, 4 * model.compute_units));
}

bool deserves_trial(const Situation &situation, std::size_t device) {
  const auto on_primary = situation.seconds(situation.primary, false);
  return situation.facts.kernel.reason && on_primary && !situation.seconds(device, false) &&
         situation.optimistic_seconds(device) <= *on_primary / 2 &&
         situation.timings.seconds >=
             std::max(tuning.launches_before_trial * *on_primary, tuning.least_seconds_to_compile);
}

Decision Balancer::decide(const Situation &situation, PlanCache &plans) {
  const bool seen = situation.seconds(situation.primary, false).has_value();
  Search search(situation, plans);
  const Option single = search.best_single();
  const double to_beat = (1 - tuning.least_gain) * single.seconds;

  Option split;
  if (may_split(situation.facts.kernel) &&
      (seen || guess_seconds(situation) >= tuning.least_seconds_to_compile)) {
    if (!weights_.empty()) split = search.weigh(weights_);
    const double bar = std::min(to_beat, (1 - tuning.least_gain) * split.seconds);
    if (Option other = search.best_split(bar);
        other.seconds < (1 - tuning.least_gain) * split.seconds)
      split = std::move(other);
  }

  const bool splits = split.seconds < to_beat;
  Decision decision = search.settle(splits ? split : single, seen);
  const std::string alone = list_of(single.forecast.devices);
  if (splits) weights_ = split.weights;
  if (splits && !seen)
    decision.why =
        fmt::format("devices {} are alike, and the launch looks long", list_of(decision.devices));
  else if (splits)
    decision.why = fmt::format("devices {} should take {}, against {} for device {} alone",
                               list_of(decision.devices), time_text(split.seconds),
                               time_text(single.seconds), alone);
  else if (!search.refusal().empty())
    decision.why = search.refusal();
  else if (!seen)
    decision.why = fmt::format("a launch of this size is first timed on device {}", alone);
  else if (split.plan)
    decision.why = fmt::format("device {} alone should take {}, against {} for devices {}", alone,
                               time_text(single.seconds), time_text(split.seconds),
                               list_of(split.forecast.devices));
  else
    decision.why = fmt::format(
        "device {} alone should take {}; the others {}", alone, time_text(single.seconds),
        search.candidates() > 1 ? "are too slow or share its cores" : "are not known to help");
  return decision;
}

} // namespace clcl::plan
