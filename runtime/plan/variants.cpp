#include "plan/variants.hpp"

#include "plan/tuning.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace clcl::plan {
namespace {

void judge(Variant &variant, double least_gain) {
  const std::vector<double> &own = variant.own.latest, &general = variant.general.latest;
  if (own.size() < 2 || general.size() < 2) return;
  if (std::ranges::min(own) > (1 + tuning.clear_variant_loss) * std::ranges::max(general))
    variant.state = Variant::State::Rejected;
  else if (own.size() >= tuning.variant_samples)
    variant.state =
        variant.speedup() > 1 + least_gain ? Variant::State::Kept : Variant::State::Rejected;
}

} // namespace

void Samples::add(double seconds) {
  if (latest.size() >= tuning.variant_samples) latest.erase(latest.begin());
  latest.push_back(seconds);
}

double Samples::median() const {
  for (const double candidate : latest) {
    const auto below = std::ranges::count_if(latest, [&](double x) { return x < candidate; });
    const auto middle = (std::ssize(latest) - 1) / 2;
    if (below <= middle && below + std::ranges::count(latest, candidate) > middle) return candidate;
  }
  return 0;
}

double Variant::speedup() const { return own.latest.empty() ? 0 : general.median() / own.median(); }

VariantHistory::VariantHistory(Stored stored)
    : variants_(std::move(stored.variants)), earlier_(stored.demand),
      general_(std::move(stored.general)) {
  for (Variant &variant : variants_) {
    variant.id = ++last_id_;
    variant.launches = variant.trials = 0;
  }
}

VariantHistory::Stored VariantHistory::stored() const {
  Misfits demand = demand_.launches != 0 ? demand_ : earlier_;
  // A value that changes from run to run is no more kept than one that changes within a run.
  if (earlier_.launches != 0) demand.facts.weaken(earlier_.facts);
  return {variants_, demand, general_};
}

Variant *VariantHistory::find(std::uint64_t id) {
  const auto found = std::ranges::find(variants_, id, &Variant::id);
  return found != variants_.end() ? &*found : nullptr;
}

const Variant *VariantHistory::find(const Facts &facts) const {
  for (const Variant &variant : variants_)
    if (facts.implies(variant.assumed)) return &variant;
  return nullptr;
}

bool VariantHistory::has_earned(const Misfits &demand, bool earlier, const Outlook &outlook) const {
  // On a CPU, the first time may be mostly that of compiling.
  if (demand.facts.known == 0 || general_.latest.size() < (outlook.gpu ? 1 : 2)) return false;
  const double seconds =
      double(demand.groups) * general_.median() - double(demand.launches) * tuning.launch_seconds;
  const double build =
      std::max(outlook.build_seconds, tuning.least_build_seconds) * (outlook.gpu ? 1 : 2);
  if (!earlier) return seconds >= tuning.builds_to_earn_variant * build;
  if (outlook.gpu && outlook.accumulates && build <= tuning.longest_build_if_promising)
    return seconds >= tuning.least_seconds_if_promising;
  return seconds >= tuning.builds_to_earn_variant_later * build;
}

Variant *VariantHistory::add(const Facts &assumed) {
  return &variants_.emplace_back(Variant{.assumed = assumed, .id = ++last_id_});
}

Variant *VariantHistory::fit(const Facts &facts, std::uint64_t groups, const Outlook &outlook,
                             std::uint64_t launches) {
  if (const Variant *fitting = find(facts)) {
    Variant *variant = find(fitting->id);
    ++variant->launches;
    return variant;
  }
  const std::uint64_t before = std::exchange(demand_.launches, demand_.launches + launches);
  if (before == 0) demand_.facts = recent_ = facts;
  demand_.groups += launches * groups;
  recent_.weaken(facts);
  demand_.facts.weaken(facts);
  if (demand_.launches >= tuning.least_launches_to_forget &&
      std::bit_floor(demand_.launches) > before)
    demand_.facts = std::exchange(recent_, facts);

  const bool earlier = facts.implies(earlier_.facts) && has_earned(earlier_, true, outlook);
  if (!earlier && !has_earned(demand_, false, outlook)) return nullptr;
  if (variants_.size() >= tuning.most_variants) {
    const auto unused = std::ranges::find(variants_, 0U, &Variant::launches);
    if (unused == variants_.end()) return nullptr;
    variants_.erase(unused);
  }
  Variant *variant = add(earlier ? earlier_.facts : demand_.facts);
  variant->launches = 1;
  variant->general = std::exchange(general_, {});
  earlier_ = demand_ = {};
  return variant;
}

Variant *VariantHistory::insist(const Facts &facts, std::uint64_t lasting) {
  if (const Variant *fitting = find(facts)) return find(fitting->id);
  Facts assumed = facts;
  if (!variants_.empty()) assumed.weaken(variants_.back().assumed);
  if (variants_.size() + 2 >= tuning.most_variants) assumed.known &= lasting;
  if (assumed.known == 0 || variants_.size() >= tuning.most_variants) return nullptr;
  Variant *variant = add(assumed);
  variant->state = Variant::State::Kept;
  return variant;
}

void VariantHistory::add_time(std::uint64_t id, bool general, double seconds_per_group, bool gpu) {
  if (id == 0) return general_.add(seconds_per_group);
  Variant *variant = find(id);
  if (variant == nullptr || variant->state != Variant::State::OnTrial) return;
  (general ? variant->general : variant->own).add(seconds_per_group);
  judge(*variant, gpu ? tuning.least_variant_gain : tuning.least_variant_gain_on_cpu);
}

Trial next_trial(Variant &variant) {
  if (variant.state != Variant::State::OnTrial || variant.trials >= 2 * tuning.variant_samples)
    return Trial::None;
  // The Thue-Morse sequence. A kernel that is launched once a run never gets to its second term.
  const bool general = std::popcount(variant.trials++) % 2 != 0 ||
                       (variant.general.latest.size() < 2 && variant.own.latest.size() >= 2);
  return general ? Trial::TimeGeneral : Trial::TimeVariant;
}

Index3 regroup(Index3 local, const Index3 &groups, std::uint64_t compute_units,
               std::uint64_t lanes) {
  std::uint64_t count = groups[0] * groups[1] * groups[2], size = local[0] * local[1] * local[2];
  // The first dimension comes last, since neighbours in it tend to use neighbouring bytes.
  for (unsigned d = 3; d-- != 0;)
    for (; count < compute_units && size >= 2 * lanes && local[d] % 2 == 0; count *= 2, size /= 2)
      local[d] /= 2;
  for (std::uint64_t across = groups[0];
       count >= 16 * compute_units && 2 * size <= tuning.filling_group_size && across % 2 == 0;
       across /= 2, count /= 2, size *= 2)
    local[0] *= 2;
  return local;
}

} // namespace clcl::plan
