#include "exec/jobs/fusion.hpp"

#include "exec/launch/facts.hpp"
#include "exec/programs/variants.hpp"

#include <fmt/core.h>

namespace clcl::exec {
namespace {

constexpr std::size_t most_pairs = 256;

bool is_part(const metadata::FusedPart &part, const SplitKernel &kernel) {
  const metadata::Program &program = kernel.source->rewritten.metadata;
  return part.kernel == kernel.name && part.input_digest == program.source_digest &&
         part.build_options == program.build_options;
}

/// What rules the pair out before the rewriter is asked.
std::string plain_refusal(const Kernel &a, const Kernel &b) {
  for (const Kernel *kernel : {&a, &b})
    if (!kernel->metadata().rewritten)
      return fmt::format("'{}' was not rewritten: {}", kernel->name(),
                         kernel->metadata().reason.value_or(""));
  if (a.program().source()->options != b.program().source()->options)
    return "their programs are built with different options";
  return {};
}

} // namespace

class Fusions::Pair {
public:
  Pair(Members &members, Kernel &a, Kernel &b, const Sources &variants)
      : members_(members), kernels_{{{variants[0] ? variants[0] : a.program().source(), a.name()},
                                     {variants[1] ? variants[1] : b.program().source(), b.name()}}},
        specialized_{variants[0] != nullptr, variants[1] != nullptr}, slots_(members.size()),
        refusal_(plain_refusal(a, b)) {
    for (Slot &slot : slots_) slot.settled = !refusal_.empty();
  }

  struct Slot {
    bool requested = false;
    bool settled = false;
    std::shared_ptr<FusedKernel> kernel;
  };

  /// Returns the device's slot as it was before this request.
  Slot request(const Device &device) {
    const Lock lock(mutex_);
    Slot before = slots_[device.index()];
    slots_[device.index()].requested = true;
    return before;
  }

  std::string refusal() {
    const Lock lock(mutex_);
    return refusal_;
  }

  std::shared_ptr<FusedKernel> make(Device &device) {
    const ExitDelay delay;
    const Lock making(making_);
    if (Slot slot = request(device); slot.settled) return slot.kernel;
    const Time start = now();
    std::shared_ptr<FusedKernel> kernel;
    std::string failure;
    try {
      if (!fused_) fetch();
      kernel = build(device);
    } catch (...) {
      failure = current_error().what();
    }
    members_.recorder().add({Activity::Kind::Build, {}, device.index(), {start, now()}});
    const Lock lock(mutex_);
    if (!kernel) refusal_ = failure;
    if (!fused_)
      for (Slot &slot : slots_) slot.settled = true;
    slots_[device.index()] = {true, true, kernel};
    return kernel;
  }

private:
  /// Takes what was fused at build time, in either order, or else asks the rewriter.
  void fetch() REQUIRES(making_) {
    for (const bool swapped : {false, true})
      for (const SplitKernel &holder : kernels_)
        for (const Fused &fused : holder.source->rewritten.fused)
          if (is_part(fused.metadata.parts[swapped ? 1 : 0], kernels_[0]) &&
              is_part(fused.metadata.parts[swapped ? 0 : 1], kernels_[1])) {
            fused_ = fused;
            swapped_ = swapped;
            return;
          }
    fused_ = fuse(members_.settings(), kernels_);
  }

  std::shared_ptr<FusedKernel> build(Device &device) const REQUIRES(making_) {
    Rewritten source{fused_->text, {.build_options = fused_->metadata.build_options}};
    auto &macros = source.metadata.device_macros;
    for (const SplitKernel &kernel : kernels_) {
      const auto &own = kernel.source->rewritten.metadata.device_macros;
      macros.insert(macros.end(), own.begin(), own.end());
    }
    const Build built =
        rewritten_recipe(source, kernels_[0].source->options, members_.settings())(device);
    if (!built.program)
      throw Error(built.status,
                  fmt::format("{} cannot build the fused kernel: {}", device.label(), built.log));
    return std::make_shared<FusedKernel>(fused_->metadata, swapped_, specialized_, device,
                                         built.program.get());
  }

  Members &members_;
  const std::array<SplitKernel, 2> kernels_;
  const std::array<bool, 2> specialized_;

  Mutex making_; ///< Held throughout `make`.
  std::optional<Fused> fused_ GUARDED_BY(making_);
  bool swapped_ GUARDED_BY(making_) = false;

  Mutex mutex_;
  std::vector<Slot> slots_ GUARDED_BY(mutex_); ///< By device.
  std::string refusal_ GUARDED_BY(mutex_);
};

Fusions::~Fusions() {
  index_.clear();
  recent_.clear();
}

std::shared_ptr<Fusions::Pair> Fusions::pair_of(Kernel &a, Kernel &b, const Sources &variants) {
  std::string key;
  for (const Kernel *kernel : {&a, &b}) {
    if (const auto &source = kernel->program().source()) key += source->identity;
    key.append(" ").append(kernel->name()).append("\n");
  }
  for (const auto &variant : variants) key += '\n' + (variant ? variant->identity : "");
  std::shared_ptr<Pair> evicted;
  const Lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    recent_.splice(recent_.begin(), recent_, found->second);
    return found->second->second;
  }
  if (recent_.size() == most_pairs) {
    index_.erase(recent_.back().first);
    evicted = std::move(recent_.back().second);
    recent_.pop_back();
  }
  recent_.emplace_front(std::move(key), std::make_shared<Pair>(members_, a, b, variants));
  index_.emplace(recent_.front().first, recent_.begin());
  return recent_.front().second;
}

std::shared_ptr<FusedKernel> Fusions::find(Kernel &a, Kernel &b, Device &device, bool wait) {
  return build(pair_of(a, b), device, wait);
}

std::shared_ptr<FusedKernel> Fusions::find(const BoundLaunch &a, const BoundLaunch &b,
                                           Device &device, bool wait) {
  const auto variant_of = [&](const BoundLaunch &launch) {
    Variants *variants = variants_for(launch.launch(), device);
    return variants != nullptr
               ? variants->source_for(device, facts_of(launch.launch(), launch.grid()))
               : nullptr;
  };
  if (const Sources variants{variant_of(a), variant_of(b)}; variants[0] || variants[1])
    if (auto fused = build(pair_of(a.kernel(), b.kernel(), variants), device, wait)) return fused;
  return find(a.kernel(), b.kernel(), device, wait);
}

std::shared_ptr<FusedKernel> Fusions::build(const std::shared_ptr<Pair> &pair, Device &device,
                                            bool wait) {
  const Pair::Slot slot = pair->request(device);
  if (slot.settled) return slot.kernel;
  if (wait) return pair->make(device);
  if (!slot.requested)
    builds_.post([wanted = std::weak_ptr(pair), &device] {
      if (const auto alive = wanted.lock(); alive && !exiting()) alive->make(device);
    });
  return nullptr;
}

std::string Fusions::refusal(Kernel &a, Kernel &b) { return pair_of(a, b)->refusal(); }

} // namespace clcl::exec
