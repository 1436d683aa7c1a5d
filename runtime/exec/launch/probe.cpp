#include "exec/launch/probe.hpp"

#include "exec/memory/buffer_commands.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// Long enough that the device's fixed costs no longer show.
constexpr double enough_seconds = 2e-3;

/// A launch on scratch storages, of which only the bytes that some groups need are filled in.
class Probe {
public:
  Probe(const BoundLaunch &original, Device &device, const plan::Division &division,
        plan::GroupRange groups, std::vector<plan::Touch> touches)
      : launch_(original.launch()), device_(device), division_(division), groups_(groups),
        touches_(std::move(touches)) {
    launch_.local = original.grid().local;
    std::vector<plan::Range> windows;
    const plan::Capacity &capacity = original.engine().residency(device.index()).capacity();
    for (std::size_t s = 0; s < touches_.size(); ++s) {
      Storage &source = *original.storages()[s];
      const auto scratch = std::make_shared<Storage>(source.shared_engine(), source.size());
      for (const Stripes &part : touches_[s].need.stripes())
        read_held(source, part, {scratch->host() + part.offset, part.pitch});
      for (const plan::Binding &binding : original.bindings())
        if (binding.storage == s) launch_.arguments[binding.parameter].storage = scratch;
      windows.push_back(capacity.window(
          plan::cover(touches_[s].need.hull(), touches_[s].own.hull()), source.size()));
    }
    // Not admitted, so that nothing evicts what the background is using.
    std::uint64_t size = 0;
    for (const plan::Range &window : windows) size += window.size();
    room_ = original.engine().residency(device.index()).lend(size);
    bound_.emplace(launch_);
    for (std::size_t s = 0; s < windows.size(); ++s)
      bound_->storages()[s]->allocate(device, windows[s]);
    buffers_ = bound_->buffers(device);
  }

  /// Starts with a few groups, in case the device is very slow. No group runs twice, since a kernel
  /// may rely on what it overwrites.
  void run(const Lesson &lesson) {
    for (std::size_t s = 0; s < touches_.size(); ++s)
      if (Storage &storage = *bound_->storages()[s]; storage.memory(device_) != MemoryId::Host)
        storage.upload(device_, touches_[s].need);
    double best = 0;
    std::uint64_t count = device_.info().compute_units;
    for (std::uint64_t at = groups_.first; at < groups_.end() && !exiting();
         at += count, count *= 8) {
      count = std::min(count, groups_.end() - at);
      const auto time = std::make_shared<Time>(0);
      Sequence last = 0;
      for (const plan::Box &box : division_.boxes({at, count}))
        last = bound_->enqueue(device_, buffers_, box,
                               {.on_done = [time](Interval run) { *time += run.duration(); }});
      device_.wait(last);
      best = std::max(best, double(count) / seconds(*time + 1));
      if (seconds(*time) >= enough_seconds) break;
    }
    if (best > 0)
      lesson.device_time(device_.index(), false, 1, double(division_.all().count) / best);
  }

private:
  std::shared_ptr<void> room_;
  Launch launch_;
  std::optional<BoundLaunch> bound_;
  Device &device_;
  plan::Division division_;
  plan::GroupRange groups_;
  std::vector<plan::Touch> touches_;
  std::vector<DeviceBuffer> buffers_;
};

} // namespace

void start_probe(const BoundLaunch &launch, Device &device, const plan::Division &division,
                 std::uint64_t groups, std::uint64_t most_bytes, const Lesson &lesson) {
  const auto probing = launch.kernel().learning().probing;
  const plan::DeviceSet bit = plan::DeviceSet(1) << device.index();
  if ((*probing & bit) != 0 || launch.has_images() || exiting()) return;

  // The middle is typical of work that grows or shrinks along the range.
  const std::uint64_t all = division.all().count;
  plan::GroupRange range;
  std::vector<plan::Touch> touches;
  for (;; groups /= 4) {
    range = {plan::round_down((all - groups) / 2, division.layer()), groups};
    touches = plan::touch(launch.facts(), division, range);
    std::uint64_t bytes = 0;
    std::uint64_t span = 0;
    const Residency &residency = launch.engine().residency(device.index());
    for (const plan::Touch &touch : touches) bytes += touch.need.size();
    for (const Range &window : plan::windows(touches, launch.sizes(), residency.capacity()))
      span += window.size();
    if (bytes <= most_bytes && residency.has_room(span)) break;
    if (groups / 4 < device.info().compute_units) return;
  }

  const auto give_up = [kernel = launch.launch().kernel, &device, local = launch.grid().local,
                        probing, bit] {
    kernel->refused(device, local, current_error());
    *probing &= ~bit;
  };
  *probing |= bit;
  try {
    const auto probe = std::make_shared<Probe>(launch, device, division, range, std::move(touches));
    launch.kernel().program().request(device);
    device.background().post([probe, lesson, probing, bit, give_up] {
      try {
        probe->run(lesson);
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
