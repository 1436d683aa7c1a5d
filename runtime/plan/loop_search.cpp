// The half of `Loop` that looks for layouts.
#include "plan/loop.hpp"
#include "plan/tuning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace clcl::plan {

/// Starts from a team of all devices, and drops the one with the least share while that could help.
class Loop::Search {
public:
  Search(Loop &loop, const Machine &machine, std::size_t primary)
      : loop_(loop), machine_(machine), primary_(primary) {}

  std::vector<Candidate> run(DeviceSet available) {
    const std::size_t devices = machine_.devices.size();
    std::vector<std::size_t> team{primary_};
    for (std::size_t d = 0; d < devices; ++d)
      if (has(available, d) && d != primary_) team.push_back(d);
    std::vector<Candidate> found{play(Layout::single(primary_, devices))};
    const auto alone = [&](std::size_t d) { return cost(d, false); };
    const double least = alone(std::ranges::min(team, {}, alone)) * (1 + tuning.least_loop_gain);
    const auto link = [&](std::size_t d) { return machine_.devices[d].link.download_rate; };
    // Of the fastest devices, the one with the fastest link.
    const std::size_t other =
        std::ranges::max(team, {}, [&](std::size_t d) { return alone(d) <= least ? link(d) : 0; });
    if (other != primary_) found.push_back(play(Layout::single(other, devices)));
    if (found.back().cost * (1 + tuning.least_loop_gain) > found[0].cost) found.resize(1);

    std::vector<std::size_t> all = team;
    std::erase_if(team, [&](std::size_t d) { return !std::isnormal(cost(d, true)); });
    std::ranges::stable_sort(team, {}, [&](std::size_t d) { return cost(d, true); });
    team = within_cores(machine_, std::move(team));
    Layout layout{.home = found.back().layout.home};
    for (bool first = true; team.size() > 1; first = false) {
      std::ranges::sort(found, {}, &Candidate::cost);
      layout.weights.assign(devices, 0);
      for (const std::size_t d : team) layout.weights[d] = 1 / cost(d, true);
      if (1 / std::reduce(layout.weights.begin(), layout.weights.end()) >= found[0].cost) break;
      if (layout.weights[layout.home] == 0) layout.home = team[0];
      if (first) divide_all(layout, team.size());
      found.push_back(improve(layout, first));
      layout = found.back().layout;
      if (first) found.back().explores = (layout.devices() & ~timed()) != 0;
      std::ranges::stable_sort(team, std::greater{}, [&](auto d) { return layout.weights[d]; });
      // A team that is far behind needs more than one device less.
      team.resize(found.back().cost > tuning.doubt_of_plain * found[0].cost ? (team.size() + 1) / 2
                                                                            : team.size() - 1);
    }
    std::ranges::stable_sort(found, {}, &Candidate::cost);
    // A GPU that looks as fast as the primary may be faster, and the team may not get to show it.
    std::erase_if(all, [&](std::size_t d) {
      return !machine_.devices[d].gpu || has(timed(), d) || alone(d) > least;
    });
    if (!all.empty() && std::popcount(timed()) <= tuning.most_explored_gpus)
      found.emplace_back(play(Layout::single(std::ranges::max(all, {}, link), devices))).explores =
          true;
    return found;
  }

private:
  Candidate play(const Layout &layout) {
    played_ += loop_.steps_.size();
    return loop_.price(machine_, layout, primary_);
  }

  static bool splittable(const Step &step) {
    return step.site != nullptr && may_split(step.site->kernel) && step.grid.group_count() > 1;
  }

  /// As `Candidate::cost`, of the heavy kernels alone on a device, or of those that can be
  /// `shared`.
  double cost(std::size_t device, bool shared) const {
    double seconds = 0;
    double work = 0;
    for (const Step &step : loop_.steps_) {
      if (step.site == nullptr || !step.site->heavy) continue;
      work += step.units * step.site->weight;
      if (!shared || splittable(step))
        seconds += step.units * (shared ? step.site->beside : step.site->alone)[device];
    }
    return seconds / work;
  }

  DeviceSet timed() const {
    DeviceSet devices = 0;
    for (const Site &site : loop_.sites_) devices |= site.heavy ? site.timed : 0;
    return devices;
  }

  /// Divides each site that is heavy or touches much data as suits it by itself.
  void divide_all(Layout &layout, std::size_t team) {
    for (const Step &step : loop_.steps_) {
      if (!splittable(step) || std::ranges::count(movable_, step.site, &Step::site) != 0) continue;
      movable_.push_back(&step);
      std::uint64_t bytes = 0;
      for (const auto &[need, own, indivisible] : step.site->plans.whole(step.facts()))
        bytes += need.size() + own.size();
      if (step.site->heavy || bytes > tuning.negligible_bytes)
        layout.dimensions[step.site->key] =
            step.site->plans.division(step.facts(), team).dimension();
    }
    std::ranges::stable_partition(movable_, [](const Step *step) { return step->site->heavy; });
  }

  /// Rounds the weights so that the chunks of all heavy sites end at the same parts of their
  /// ranges.
  void align(Layout &layout) const {
    const auto team = std::uint64_t(std::popcount(layout.devices()));
    std::uint64_t parts = 0;
    for (const Step *step : movable_)
      if (const auto found = layout.dimensions.find(step->site->key);
          step->site->heavy && found != layout.dimensions.end())
        parts = std::gcd(parts, step->grid.groups[found->second]);
    if (parts < 8 * team) parts = 256;
    // Devices that differ by no more than the noise get equal shares.
    for (double &weight : layout.weights)
      if (const double near = *std::ranges::find_if(layout.weights,
                                                    [&](double other) {
                                                      return std::abs(other - weight) <=
                                                             tuning.least_loop_gain * weight;
                                                    });
          near != 0)
        weight = near;
    for (const Chunk &chunk : weighted_schedule(layout.weights)({parts, 1, layout.weights.size()}))
      layout.weights[*chunk.device] = double(chunk.groups.count);
  }

  /// With `divisions`, tries each site in its other dimensions and whole. Then evens out the
  /// shares, whose transfers are not in proportion to them.
  Candidate improve(Layout layout, bool divisions) {
    align(layout);
    Candidate best = play(layout);
    const auto consider = [&](Layout other, double margin) {
      align(other);
      if (other == best.layout) return;
      if (Candidate one = play(other); one.cost * margin < best.cost) best = std::move(one);
    };
    for (const Step *step : movable_)
      for (unsigned d = 0; divisions && d <= 3 && played_ < tuning.most_played_commands; ++d) {
        Layout other = best.layout;
        other.dimensions.erase(step->site->key);
        if (d < 3) other.dimensions[step->site->key] = d;
        // With no heavy site divided, it would be no team.
        const bool shares = std::ranges::any_of(movable_, [&](const Step *one) {
          return one->site->heavy && other.dimensions.contains(one->site->key);
        });
        if (shares && (d == 3 || step->grid.groups[d] > 1)) consider(std::move(other), 1);
      }
    layout = best.layout;
    const std::vector<double> busy = best.busy;
    for (std::size_t d = 0; d < busy.size(); ++d)
      if (std::isnormal(busy[d])) layout.weights[d] /= busy[d];
    if (std::ranges::count_if(busy, [](double one) { return std::isnormal(one); }) ==
        std::popcount(layout.devices()))
      consider(std::move(layout), 1 + tuning.least_loop_gain);
    return best;
  }

  Loop &loop_;
  const Machine &machine_;
  std::size_t primary_;
  std::vector<const Step *> movable_; ///< A launch of each site that can be split.
  std::uint64_t played_ = 0;
};

std::vector<Loop::Candidate> Loop::candidates(const Machine &machine, std::size_t primary,
                                              DeviceSet available) {
  return Search(*this, machine, primary).run(available);
}

} // namespace clcl::plan
