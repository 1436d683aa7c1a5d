#include "exec/programs/variants.hpp"

#include "metadata/digest.hpp"

#include <bit>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

using plan::Facts;
using plan::Variant;

std::atomic<unsigned> builds_under_way = 0;

bool is_gpu(const Device &device) { return device.info().type == CL_DEVICE_TYPE_GPU; }

/// The facts under which the variant runs on the device: with other groups, where the kernel cannot
/// tell and those suit the device better.
Facts with_best_groups(Facts facts, const metadata::Kernel &kernel, const Device &device) {
  const auto local = facts.sizes(Facts::local), groups = facts.sizes(Facts::groups);
  if (!local || !groups || !is_gpu(device) || kernel.uses_groups || kernel.required_local_size ||
      kernel.relies_on_vendor || kernel.hazard != metadata::Hazard::None)
    return facts;
  const plan::Index3 best = plan::regroup(*local, *groups, device.info().compute_units,
                                          device.info().is_nvidia() ? 32 : 64);
  facts.set(Facts::local, best);
  for (unsigned d = 0; d < 3; ++d)
    facts.set(Facts::groups + d, (*groups)[d] * (*local)[d] / best[d]);
  return facts;
}

Rewritten rewrite_as_variant(const Rewritten &general, const std::string &name,
                             const Facts &assumed) {
  const metadata::Program &program = general.metadata;
  std::string text =
      variant_source(general.text, program,
                     *std::ranges::find(program.kernels, name, &metadata::Kernel::name), assumed);
  metadata::Program head{metadata::digest(text), program.build_options, program.device_macros};
  return {std::move(text), std::move(head)};
}

} // namespace

void Variants::Built::make() {
  const ExitDelay delay;
  const Lock lock(making_);
  if (made_) return;
  ++builds_under_way;
  try {
    instance = std::exchange(make_, nullptr)();
  } catch (const std::exception &error) {
    warn(error.what());
    failed = true;
  }
  --builds_under_way;
  made_ = true;
}

bool Variants::disturb(const Device &device) { return !is_gpu(device) && builds_under_way != 0; }

Variants::Variants(Kernel &kernel)
    : kernel_(kernel), store_(kernel.program().timings()),
      always_(kernel.members().settings().specialize == When::Always),
      accumulates_(accumulates_in_memory(kernel.metadata())) {
  const auto &parameters = kernel.metadata().parameters;
  for (unsigned i = 0; i < parameters.size() && i < Facts::most_parameters; ++i)
    if (is_buffer(parameters[i].kind)) pointers_ |= std::uint64_t(1) << (Facts::parameters + i);
  const Lock lock(store_->mutex());
  for (std::size_t i = 0; i < kernel.members().size(); ++i) {
    const std::size_t kind = std::countr_zero(kernel.members().model().twins(i));
    histories_.push_back(always_ ? &untried_ : &store_->variants(kernel.name(), kind));
  }
}

plan::VariantHistory &Variants::history(const Device &device) const {
  return *histories_[device.index()];
}

void Variants::preload(Device &device) {
  const Lock lock(store_->mutex());
  for (const Variant &variant : history(device).variants())
    if (variant.state != Variant::State::Rejected && plan::has(variant.built, device.index()))
      request(device, variant);
}

std::shared_ptr<Variants::Built> Variants::request(Device &device, const Variant &variant) {
  std::shared_ptr<Built> &built = builds_[{variant.id, device.index()}];
  if (built) return built;
  built = std::make_shared<Built>();
  built->awaited_ = always_ || plan::has(variant.built, device.index());
  built->assumed_ = with_best_groups(variant.assumed, kernel_.metadata(), device);
  if (!built->assumed_.implies(variant.assumed)) built->local = built->assumed_.sizes(Facts::local);
  // The build may outlive the kernel, so that the next run finds it cached.
  [&]() UNCHECKED {
    built->make_ = [&members = kernel_.members(), &device, source = kernel_.program().source(),
                    name = kernel_.name(), assumed = built->assumed_, store = store_,
                    stored = always_ ? nullptr : &history(device), id = variant.id] {
      const Time start = now();
      const Build build = rewritten_recipe(rewrite_as_variant(source->rewritten, name, assumed),
                                           source->options, members.settings())(device);
      members.recorder().add({Activity::Kind::Build, {}, device.index(), {start, now()}});
      if (const Lock lock(store->mutex()); Variant *own = stored ? stored->find(id) : nullptr) {
        own->built |= plan::DeviceSet(1) << device.index();
        if (!build.program) own->state = Variant::State::Rejected;
        store->note_change();
      }
      if (!build.program)
        throw Error(build.status, fmt::format("kernel '{}' goes on without a variant, which {} "
                                              "cannot build: {}",
                                              name, device.label(), build.log));
      return Kernel::instantiate(device, build.program.get(), name);
    };
  }();
  try {
    if (!always_)
      kernel_.members().optional_builds().post([wanted = std::weak_ptr(built)] {
        if (const auto alive = wanted.lock(); alive && !exiting()) alive->make();
      });
  } catch (const std::exception &) {
    // Without a thread to spare, it is built only if a launch waits for it.
  }
  return built;
}

TimeListener Variants::listener(const Device &device, std::uint64_t id, bool general,
                                std::uint64_t groups) const {
  return [store = store_, &history = history(device), id, general, groups, &device,
          &recorder = kernel_.members().recorder(), &record = kernel_.record()](Interval time) {
    if (disturb(device)) return;
    Lock lock(store->mutex());
    history.add_time(id, general, seconds(std::max<Time>(time.duration(), 1)) / double(groups),
                     is_gpu(device));
    store->note_change();
    const Variant *variant = history.find(id);
    const double speedup = variant != nullptr ? variant->speedup() : 0;
    lock.unlock();
    if (speedup != 0) recorder.with([&](Recording &) { record.speedup = speedup; });
  };
}

std::uint64_t Variants::take_sample() {
  const auto has_none = [](const plan::VariantHistory *history) {
    return std::ranges::all_of(history->variants(), [](const Variant &variant) {
      return variant.state == Variant::State::Rejected;
    });
  };
  const int granted = skips_granted_;
  skips_granted_ = !always_ && ++picks_ > plan::tuning.picks_before_sampling &&
                           std::ranges::all_of(histories_, has_none)
                       ? plan::tuning.skips_between_samples
                       : 0;
  return 1 + granted - std::min(granted, skips_.exchange(skips_granted_));
}

Variants::Pick Variants::pick(Device &device, const Facts &facts, std::uint64_t groups,
                              const Watch &watch) {
  // The edges of a share are too small to compare with other commands.
  const bool typical = !watch.continues, timed = typical && watch.on_time && !always_;
  Lock lock(store_->mutex());
  plan::VariantHistory &known = history(device);
  Variant *variant =
      always_ ? known.insist(facts, pointers_)
              : known.fit(facts, groups, {store_->build_seconds(), is_gpu(device), accumulates_},
                          take_sample());
  if (variant == nullptr) return {nullptr, timed ? listener(device, 0, true, groups) : nullptr};
  if (variant->state == Variant::State::Rejected) return {};

  const std::uint64_t id = variant->id;
  Pick pick{request(device, *variant)};
  Built &built = *pick.variant;
  if (!built.made_) {
    if (!built.awaited_) return {nullptr, timed ? listener(device, id, true, groups) : nullptr};
    lock.unlock();
    built.make();
    lock.lock();
    variant = known.find(id);
  }
  if (variant == nullptr || built.failed) return {};
  const plan::Trial trial = typical && !disturb(device) ? next_trial(*variant) : plan::Trial::None;
  if (trial == plan::Trial::TimeGeneral) return {nullptr, listener(device, id, true, groups)};
  if (trial == plan::Trial::TimeVariant) pick.on_time = listener(device, id, false, groups);
  if (built.reported_) return pick;

  built.reported_ = true;
  const double speedup = variant->speedup();
  lock.unlock();
  kernel_.members().recorder().with([&](Recording &) {
    kernel_.record().variant = describe(kernel_.metadata(), built.assumed_);
    kernel_.record().speedup = speedup;
  });
  return pick;
}

bool Variants::may_pick(const Device &device, const Facts &facts) const {
  const Lock lock(store_->mutex());
  const Variant *variant = history(device).find(facts);
  return always_ || (variant != nullptr && variant->state != Variant::State::Rejected);
}

std::shared_ptr<const ProgramSource> Variants::source_for(const Device &device,
                                                          const Facts &facts) try {
  const Lock lock(store_->mutex());
  const Variant *variant =
      always_ ? history(device).insist(facts, pointers_) : history(device).find(facts);
  if (variant == nullptr || variant->state != Variant::State::Kept) return nullptr;
  // Constants need an argument that is opaque to the compiler, which a fused kernel computes.
  Facts assumed = variant->assumed;
  if (!kernel_.program().source()->rewritten.metadata.hidden_operands.empty())
    assumed.known &= pointers_;
  std::shared_ptr<const ProgramSource> &source = sources_[{variant->id, device.index()}];
  if (source) return source;
  const ProgramSource &general = *kernel_.program().source();
  Rewritten text = rewrite_as_variant(general.rewritten, kernel_.name(), assumed);
  std::string identity = general.identity + '\n' + text.metadata.source_digest;
  return source = std::make_shared<ProgramSource>(
             ProgramSource{std::move(text), general.options, std::move(identity)});
} catch (const std::logic_error &) {
  // The metadata's places are damaged.
  return nullptr;
}

} // namespace clcl::exec
