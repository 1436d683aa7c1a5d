#include "plan/loop_trials.hpp"

#include "plan/tuning.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>

namespace clcl::plan {
namespace {

using Outcome = LoopHistory::Outcome;

constexpr std::size_t most_outcomes = 12;
constexpr double margin = 1 + tuning.least_loop_gain;

std::string describe(const Layout &layout, std::string_view how) {
  if (layout.weights.empty()) return {};
  return fmt::format("its loop {} on device{} {}", how,
                     std::has_single_bit(layout.devices()) ? "" : "s", list_of(layout.devices()));
}

bool fits(const Layout &layout, DeviceSet devices) { return (layout.devices() & ~devices) == 0; }

/// A near tie goes to a layout over launches that decide by themselves, which may yet change their
/// minds, and else to `other` if that is `favoured`.
bool beats(const Outcome &one, const Outcome &other, bool favoured) {
  if (one.layout.weights.empty()) return one.cost() * margin < other.cost();
  if (other.layout.weights.empty()) return one.cost() < other.cost() * margin;
  return one.cost() * (favoured ? margin : 1) < other.cost();
}

} // namespace

bool LoopHistory::keeps(std::uint64_t site, std::size_t device) const {
  const auto alone = std::ranges::find(outcomes, only(device),
                                       [](const Outcome &one) { return one.layout.devices(); });
  return weights.contains(site) && alone != outcomes.end() &&
         std::ranges::none_of(outcomes,
                              [&](const Outcome &one) { return beats(one, *alone, true); });
}

bool LoopTrials::hopeless(Stretch so_far) const {
  return trial_ && so_far.seconds - so_far.work * trial_->rival.cost() > trial_->allowance;
}

Outcome &LoopTrials::note(LoopHistory &history, double seconds, double cost) {
  elapsed_ += seconds, in_loop_ += seconds, history.seconds += seconds;
  history.longest_run = std::max(history.longest_run, in_loop_);
  auto own = std::ranges::find(history.outcomes, layout_, &Outcome::layout);
  if (own == history.outcomes.end()) {
    if (history.outcomes.size() >= most_outcomes)
      history.outcomes.erase(std::ranges::min_element(history.outcomes, {}, &Outcome::at));
    own = history.outcomes.insert(history.outcomes.end(), {layout_});
  }
  // What it took in an earlier spell or run excuses only half of what it takes now.
  own->earlier = length_ != 0 ? own->latest : std::sqrt(own->latest * cost);
  own->latest = cost;
  own->at = history.seconds;
  return *own;
}

void LoopTrials::adopt(const Layout &layout, double cost, std::string why) {
  layout_ = layout;
  expected_ = cost;
  why_ = std::move(why);
  length_ = 0;
}

void LoopTrials::reset() {
  trial_.reset();
  adopt({}, 1, {});
  in_loop_ = 0;
}

void LoopTrials::give_up(LoopHistory &history, Stretch so_far) {
  const Trial trial = *std::exchange(trial_, std::nullopt);
  const double rival = trial.rival.cost();
  note(history, so_far.seconds,
       std::max(2 * rival, so_far.work != 0 ? so_far.seconds / so_far.work : 0));
  lost_ += trial.lost + trial.move + std::max(0.0, so_far.seconds - so_far.work * rival);
  adopt(trial.rival.layout, rival, describe(trial.rival.layout, "has been fastest"));
}

LoopTrials::Advice LoopTrials::review(Loop &loop, const Machine &machine, const Devices &devices,
                                      LoopHistory &history, Stretch recorded, Stretch measured) {
  const Outcome own =
      note(history, recorded.seconds + measured.seconds, measured.seconds / measured.work);
  const double shortest = std::max(tuning.shortest_measurement,
                                   double(loop.length()) * tuning.seconds_per_recorded_command / 2);
  length_ = std::clamp(tuning.backoff * length_, tuning.backoff * shortest,
                       std::max(tuning.longest_measurement, tuning.backoff * shortest));
  expected_ = own.cost();
  Advice advice{length_};

  // Each launch can always decide by itself, whatever became of the devices.
  Outcome best = fits(own.layout, devices.available) ? own : Outcome{{}, own.cost() * margin * 2};
  // A near tie goes to the primary alone, where the data starts.
  const auto plain = [&](const Outcome &one) {
    return one.layout.devices() == only(devices.primary);
  };
  std::ranges::stable_partition(history.outcomes, plain);
  for (const Outcome &other : history.outcomes)
    if (fits(other.layout, devices.available) &&
        beats(other, best, best.layout == own.layout || plain(best)))
      best = other;
  bool forced = !fits(own.layout, devices.available);
  if (trial_) {
    trial_->lost += recorded.seconds + measured.seconds -
                    (recorded.work + measured.work) * trial_->rival.cost();
    if (best.layout == own.layout && fits(trial_->rival.layout, devices.available) &&
        !beats(own, trial_->rival, true))
      best = trial_->rival;
    if (best.layout != own.layout) {
      // One busy moment should not lose a trial.
      if (!forced && !std::exchange(trial_->last_chance, true) &&
          2 * trial_->lost < trial_->allowance)
        return {shortest};
      lost_ += std::max(0.0, trial_->lost) + trial_->move;
      forced = true;
    }
    trial_.reset();
  }

  if (best.layout == own.layout) {
    why_ = describe(layout_, "has been fastest");
    advice.settled = true;
    return challenge(loop, machine, devices, history, best, advice)
               ? Advice{trial_->last_chance ? tuning.shortest_exploration : shortest}
               : advice;
  }
  if (!forced && !fits(best.layout, devices.ready)) return {shortest, best.layout.devices()};
  if (!forced && !best.layout.weights.empty() &&
      loop.price(machine, best.layout, devices.primary).move >
          (margin - best.cost() / own.cost()) * history.longest_run)
    return advice;
  adopt(best.layout, best.cost(), describe(best.layout, "has been fastest"));
  return {shortest};
}

bool LoopTrials::challenge(Loop &loop, const Machine &machine, const Devices &devices,
                           const LoopHistory &history, const Outcome &best, Advice &advice) {
  const Layout plain = Layout::single(devices.primary, machine.devices.size());
  const auto price = [&](const Layout &layout) {
    return loop.price(machine, layout, devices.primary).cost;
  };
  const double forecast = price(best.layout.weights.empty() ? plain : best.layout);
  const double surplus = best.cost() - forecast;
  // The time that the forecast does not explain is taken to be the program's own, which no layout
  // changes. Under a team only half of it is, since the rest may be the cost of splitting. Where
  // the forecast is too high for one device, it is just as much too high for another.
  const auto unexplained = [&](const Layout &layout) {
    if (!best.layout.dimensions.empty()) return std::max(0.0, surplus) / 2;
    return layout.dimensions.empty() ? surplus : std::max(0.0, surplus);
  };

  const auto candidates = loop.candidates(machine, devices.primary, devices.available);
  // Brief launches that decide by themselves stay wherever a trial has left their data. So before
  // other GPUs are explored, there has to be a layout to return to.
  const bool plain_first = best.layout.weights.empty() &&
                           std::ranges::any_of(candidates, &Loop::Candidate::explores) &&
                           std::ranges::count(history.outcomes, plain, &Outcome::layout) == 0;

  for (const auto &[layout, cost, move, work, explores, busy] : candidates) {
    // Only a measurement shows that the program is no slower than without clcl.
    const bool is_plain = layout == plain;
    const double expected = is_plain ? cost / tuning.doubt_of_plain : cost + unexplained(layout);
    const bool promising = expected * margin < best.cost() || (is_plain && plain_first);
    // Nor does anything else show that a GPU is faster than it looks.
    if (!promising && (!explores || plain_first || !fits(layout, devices.ready))) continue;
    const Outcome *tried = nullptr;
    for (const Outcome &other : history.outcomes)
      if (other.layout.devices() == layout.devices() &&
          (tried == nullptr || other.at > tried->at) &&
          (other.layout == layout || price(other.layout) <= cost * margin))
        tried = &other;
    if (tried != nullptr && (!promising || history.seconds < tuning.backoff * tried->at)) continue;

    const bool earlier_run = (tried != nullptr ? tried->at
                              : promising      ? INFINITY
                                               : 0) < history.seconds - in_loop_ - 1e-6;
    double share = tuning.trial_budget / (earlier_run ? tuning.backoff : 1);
    if (tried == nullptr && (lost_ == 0 || layout.dimensions.empty()))
      share +=
          tuning.trust_in_forecasts * std::max(0.0, 1 - (is_plain ? cost : expected) / best.cost());
    const double risk = is_plain && tried == nullptr
                            ? move
                            : lost_ + 2 * move + 2 * work * std::max(0.0, cost - forecast);
    if (risk < 2 * share * elapsed_) advice.wanted |= layout.devices();
    if (risk > share * elapsed_ || !fits(layout, devices.ready)) {
      advice.settled = advice.settled && !promising;
      advice.seconds = std::min(advice.seconds, std::max(risk / share - elapsed_, elapsed_ / 4));
      // A lesser team is not worth moving to while a better one is about to be.
      if (promising && risk < 4 * share * elapsed_) return false;
      continue;
    }
    trial_ = {best, move, std::max(4 * move, tuning.least_allowance), 0, !promising};
    adopt(layout, cost, describe(layout, "is being tried"));
    return true;
  }
  return false;
}

} // namespace clcl::plan
