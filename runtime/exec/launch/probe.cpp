#include "exec/launch/probe.hpp"

#include "exec/order/order.hpp"
#include "plan/tuning.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// A launch on scratch storages, of which only the bytes that some groups need are filled in.
class Trial final : public Operation {
public:
  Trial(const BoundLaunch &original, Probe probe, plan::GroupRange groups,
        std::vector<plan::Touch> touches)
      : launch_(original.launch()), probe_(std::move(probe)), groups_(groups),
        touches_(std::move(touches)) {
    launch_.local = original.grid().local;
    launch_.general = true;
  }

  void copy_inputs(Lock &lock, const BoundLaunch &original) ENGINE_LOCKED {
    const plan::Capacity &capacity =
        original.memories().residency(probe_.device->index()).capacity();
    windows_ = plan::windows(touches_, original.sizes(), capacity);
    for (std::size_t s = 0; s < touches_.size(); ++s) {
      Storage &source = *original.storages()[s];
      const Region &need = touches_[s].need;
      source.gather(lock, need);
      source.await_in_place(lock, need.hull(), false);
      const auto scratch = source.blank_twin();
      for (const plan::Binding &binding : original.bindings())
        if (binding.storage == s) launch_.arguments[binding.parameter].storage = scratch;
      if (need.empty()) continue;
      std::byte *const to = scratch->allocated_host();
      const std::byte *const from = source.allocated_host();
      scratch->written(MemoryId::Host, need);
      const Unlocked unlocked(lock);
      for (const Stripes &part : need.stripes())
        copy_in_parallel({to + part.offset, part.pitch}, {from + part.offset, part.pitch}, part);
    }
  }

  /// Starts with a few groups, in case the device is very slow. No group runs twice, since a kernel
  /// may rely on what it overwrites.
  void run(Turn &turn) override ENGINE_LOCKED {
    Device &device = *probe_.device;
    const BoundLaunch bound(launch_);
    Residency &residency = bound.memories().residency(device.index());
    std::uint64_t size = 0;
    for (const Range &window : windows_) size += window.size();
    if (!residency.has_room(size)) return;
    residency.admit(turn.lock, bound.storages(), windows_);
    const std::vector<DeviceBuffer> buffers = bound.buffers(device);
    const std::vector<Operand> operands = bound.operands(touches_, false);
    double best = 0;
    std::uint64_t count = device.info().compute_units;
    for (std::uint64_t at = groups_.first; at < groups_.end() && !exiting();
         at += count, count *= 8) {
      count = std::min(count, groups_.end() - at);
      const auto time = std::make_shared<Time>(0);
      Task task(device.lane(), operands);
      task.supply(turn.lock);
      task.start(turn.lock, {}, [&](auto enqueued) {
        for (const plan::Box &box : probe_.division.boxes({at, count}))
          enqueued(bound.enqueue(task.lane(), buffers, box,
                                 {.on_time = [time](Interval run) { *time += run.duration(); }}));
      });
      task.confirm(turn.lock);
      best = std::max(best, double(count) / seconds(*time + 1));
      if (seconds(*time) >= plan::tuning.enough_seconds_of_probe) break;
    }
    if (best > 0)
      probe_.sampler.device_time(device.index(), false, 1,
                                 double(probe_.division.all().count) / best);
  }

private:
  Launch launch_;
  Probe probe_;
  plan::GroupRange groups_;
  std::vector<plan::Touch> touches_;
  std::vector<Range> windows_;
};

} // namespace

void Probe::start(const BoundLaunch &launch, Turn &turn) const {
  const auto probing = launch.kernel().learning().probing;
  const plan::DeviceSet bit = plan::DeviceSet(1) << device->index();
  if ((*probing & bit) != 0 || launch.kernel().metadata().prints || exiting()) return;

  // The middle is typical of work that grows or shrinks along the range.
  const std::uint64_t all = division.all().count;
  plan::GroupRange range;
  std::vector<plan::Touch> touches;
  for (std::uint64_t count = groups;; count /= 4) {
    range = {plan::round_down((all - count) / 2, division.layer()), count};
    touches = plan::touch(launch.facts(), division, range);
    std::uint64_t bytes = 0;
    std::uint64_t span = 0;
    const Residency &residency = launch.memories().residency(device->index());
    for (const plan::Touch &touch : touches) bytes += touch.need.size();
    for (const Range &window : plan::windows(touches, launch.sizes(), residency.capacity()))
      span += window.size();
    if (bytes <= most_bytes && residency.has_room(span)) break;
    if (count / 4 < device->info().compute_units) return;
  }

  const auto give_up = [kernel = launch.launch().kernel, &target = *device,
                        local = launch.grid().local, probing, bit] {
    kernel->refused(target, local, current_error());
    *probing &= ~bit;
  };
  *probing |= bit;
  DestroyedUnlocked<Trial> trial(turn.lock);
  try {
    trial.object = std::make_shared<Trial>(launch, *this, range, std::move(touches));
    trial.object->copy_inputs(turn.lock, launch);
    // The trial queues behind the build.
    launch.kernel().program().request(*device);
    device->background().post([&order = turn.order(), own = trial.object, probing, bit, give_up] {
      try {
        order.run_in_background(*own);
        *probing &= ~bit;
      } catch (const std::exception &) {
        give_up();
      }
    });
  } catch (const std::exception &) {
    give_up();
  }
}

} // namespace clcl::exec
