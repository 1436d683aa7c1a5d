#include "exec/devices/link.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// Below this size, waking threads costs more than they save.
constexpr std::uint64_t smallest_staged_transfer = 2 << 20;
/// From ordinary memory, a rectangular transfer can be a hundred times slower than a plain one.
constexpr std::uint64_t most_unstaged_rows = 64;
/// Up to this size, a GPU's driver takes ordinary memory as fast as pinned memory, and copying an
/// upload aside costs less than waiting for it.
constexpr std::uint64_t largest_small_upload = 64 << 10;
/// A transfer with ordinary memory holds up all other threads, but pinned scratch takes as long to
/// make as it takes to move this much.
constexpr std::uint64_t bytes_before_pinning = 8 << 20;

/// PoCL-Remote 6.0 puts the bytes of a rectangular transfer in the wrong places.
template <class Host>
cl_int enqueue_rows(const Device &device, cl_command_queue queue, DriverMemory buffer,
                    cl_bool blocking, const Stripes &where, Host host, cl_event *event) {
  if (!device.info().remote || where.count == 1)
    return enqueue_transfer(queue, buffer, blocking, where, host, event);
  for (std::uint64_t row = 0; row < where.count; ++row) {
    const bool last = row + 1 == where.count;
    const cl_int status =
        enqueue_transfer(queue, buffer, last ? blocking : CL_FALSE,
                         {where.offset + row * where.pitch, where.length, where.length},
                         Host{host.data + row * host.pitch}, last ? event : nullptr);
    if (status == CL_SUCCESS) continue;
    // The earlier rows still refer to the caller's memory.
    device.cl().clFinish(queue);
    return status;
  }
  return CL_SUCCESS;
}

Interval since(Time start) { return {start, start == 0 ? 0 : now()}; }

} // namespace

Link::Link(Device &device, Recorder &recorder, const Settings &settings)
    : device_(device), recorder_(recorder) {
  const DeviceInfo &info = device.info();
  const bool on_bus = info.is_local_gpu() && !info.unified_memory;
  const std::uint64_t budget = settings.pinned_memory.value_or(host_memory_size() / 4);
  if (budget != 0 && settings.staging.value_or(on_bus))
    pinning_ = std::make_unique<Staging>(device, budget);
  if (settings.staging.value_or(host_cores() > 2)) staging_ = pinning_.get();
}

bool Link::stages(const Stripes &where) const {
  return staging_ && where.size() >= smallest_staged_transfer;
}

bool Link::repays_pinning(std::uint64_t size) {
  return (unstaged_bytes_ += size) > bytes_before_pinning;
}

std::shared_ptr<std::byte> Link::scratch(std::uint64_t size) {
  return staging_ ? staging_->scratch(size) : reuse_host(size);
}

std::shared_ptr<std::byte> Link::pinned_scratch(std::uint64_t size) {
  return pinning_ ? pinning_->scratch(size) : reuse_host(size);
}

template <class Host>
Completion Link::enqueue(Lane &lane, DriverMemory buffer, const Stripes &where, Host host,
                         Watch watch) {
  const cl_bool blocking = watch.blocking;
  return lane.submit(std::is_same_v<Host, Source> ? "a write" : "a read", std::move(watch),
                     [&](cl_command_queue queue, cl_event *event) {
                       return enqueue_rows(device_, queue, buffer, blocking, where, host, event);
                     });
}

bool Link::uploads_at_once(std::uint64_t size) const {
  return size < smallest_staged_transfer && !device_.info().remote;
}

Completion Link::send(Lane &lane, DriverMemory buffer, const Stripes &where, Source from,
                      const Fence &after) {
  device_.require_sound();
  if (stages(where)) {
    after.wait();
    staging_->upload(buffer, where, from);
    return {};
  }
  lane.follow(after);
  const bool small = where.size() <= largest_small_upload && where.count <= most_unstaged_rows;
  const bool gpu = device_.info().type == CL_DEVICE_TYPE_GPU;
  const bool aside = uploads_at_once(where.size()) &&
                     (Fence(lane.last()).blocks() || (gpu && small) ||
                      (staging_ && (where.count > 1 || repays_pinning(where.size()))));
  if (!aside && !device_.info().remote) {
    // A blocking call would keep all other threads from enqueueing while the lane is busy.
    if (const Fence earlier = lane.last(); earlier.blocks()) earlier.wait();
    return enqueue(lane, buffer, where, from, {.blocking = true});
  }
  const std::shared_ptr<std::byte> copy =
      small ? allocate_host(where.size()) : scratch(where.size());
  copy_in_parallel({copy.get(), where.length}, from, where);
  return enqueue(lane, buffer, where, Source{copy.get(), where.length},
                 {.keep = copy, .blocking = !aside});
}

bool Link::bounces(const std::byte *to) const {
  return device_.info().remote || (staging_ && !staging_->is_pinned(to));
}

void Link::receive(Lane &idle, DriverMemory buffer, const Stripes &where, Target to,
                   const Fence &after) {
  device_.require_sound();
  // Right behind the last writer, the transfer needs no wait of its own.
  Lane *lane = &idle;
  bool behind = !lane->busy();
  after.for_each([&](Lane &writer, Sequence sequence) {
    lane = &writer;
    behind = writer.load() == 0 || writer.held_up(sequence);
  });
  if (stages(where) || (staging_ && !behind)) {
    after.wait();
    return staging_->download(buffer, where, to);
  }
  lane->follow(after);
  // NVIDIA's driver is quick to read into ordinary memory only in a blocking call, which keeps all
  // other threads from enqueueing.
  const bool early = staging_ && where.count == 1 && !device_.info().remote &&
                     !repays_pinning(std::max(where.size(), largest_small_upload));
  const bool small = pinning_ && where.size() <= largest_small_upload && lane->busy();
  const bool blocking = early || (!staging_ && !small);
  if (const Fence earlier = lane->last(); blocking && earlier.held_up()) earlier.wait();
  if (early || (!bounces(to.data) && (blocking || staging_)))
    return Fence(enqueue(*lane, buffer, where, to, {.blocking = blocking, .complete = blocking}))
        .wait();
  const std::shared_ptr<std::byte> copy = pinned_scratch(where.size());
  const Target packed{copy.get(), where.length};
  Fence(enqueue(*lane, buffer, where, packed,
                {.keep = copy, .blocking = blocking, .complete = blocking}))
      .wait();
  copy_rows(to, packed, where);
}

Time Link::start_timing(const Lane &lane, const Stripes &where, const Fence &after) const {
  if (stages(where)) after.wait();
  const DeviceInfo &info = device_.info();
  // A driver that computes inside the enqueue call has nothing left to do.
  const bool idle =
      (info.runs_inline && info.starts_unflushed) || (after.reached() && !lane.busy());
  return idle || stages(where) || recorder_.tracing() ? now() : 0;
}

Completion Link::upload(Lane &lane, DriverMemory buffer, const Stripes &where, Source from,
                        const Fence &after) {
  const Time start = start_timing(lane, where, after);
  const Completion completion = send(lane, buffer, where, from, after);
  recorder_.add({Activity::Kind::Upload, {}, device_.index(), since(start), where.size()});
  return completion;
}

void Link::download(Lane &idle, DriverMemory buffer, const Stripes &where, Target to,
                    const Fence &after) {
  // A trace should show the transfer, and not the wait for a kernel before it.
  if (recorder_.tracing()) after.wait();
  const Time start = start_timing(idle, where, after);
  receive(idle, buffer, where, to, after);
  recorder_.add({Activity::Kind::Download, {}, device_.index(), since(start), where.size()});
}

void Link::record_later(Activity::Kind kind, std::uint64_t size, Watch &watch) {
  const auto record = [this, kind, size](Interval time) {
    recorder_.add({kind, {}, device_.index(), time, size});
  };
  recorder_.tracing() ? watch.also_tell(record) : record({});
}

Completion Link::start_upload(Lane &lane, DriverMemory buffer, const Stripes &where, Source from,
                              const Fence &after, Watch watch) {
  lane.follow(after);
  record_later(Activity::Kind::Upload, where.size(), watch);
  return enqueue(lane, buffer, where, from, std::move(watch));
}

bool Link::can_start_download(const Stripes &where, const std::byte *to) const {
  return !device_.info().remote &&
         (!staging_ || where.size() < smallest_staged_transfer || staging_->is_pinned(to));
}

Completion Link::start_direct_download(Lane &lane, DriverMemory buffer, const Stripes &where,
                                       Target to, const Fence &after, Watch watch) {
  lane.follow(after);
  record_later(Activity::Kind::Download, where.size(), watch);
  return enqueue(lane, buffer, where, to, std::move(watch));
}

Completion Link::start_download(Lane &lane, DriverMemory buffer, const Stripes &where, Target to,
                                const Fence &after, Watch watch) {
  if (bounces(to.data)) {
    const std::shared_ptr<std::byte> copy = scratch(where.size());
    const Target packed{copy.get(), where.length};
    watch.keep = copy;
    watch.on_end = [to, packed, where] { copy_rows(to, packed, where); };
    to = packed;
  }
  return start_direct_download(lane, buffer, where, to, after, std::move(watch));
}

plan::LinkModel Link::measure(plan::LinkModel model) {
  const std::uint64_t large = relays() ? 2 << 20 : 1 << 20;
  const auto buffer = create("allocating on " + device_.label(), device_.cl().clCreateBuffer,
                             device_.context(), CL_MEM_READ_WRITE, large, nullptr);
  const auto time = [&](std::uint64_t size, const std::shared_ptr<std::byte> &host, bool up) {
    Time least = INT64_MAX;
    for (int round = 0; round < (relays() ? 4 : 2); ++round) {
      const Time start = now();
      Lane &lane = up ? device_.upload_lane() : device_.download_lane();
      const Watch watch{.keep = host};
      Fence(up ? enqueue(lane, {buffer.get()}, {0, size, size}, Source{host.get()}, watch)
               : enqueue(lane, {buffer.get()}, {0, size, size}, Target{host.get()}, watch))
          .wait();
      least = std::min(least, now() - start);
    }
    return seconds(least);
  };
  const auto rates = [&](const std::shared_ptr<std::byte> &host) {
    const double up = time(large, host, true);
    const double down = time(large, host, false);
    model.latency = std::min({time(4, host, false), up / 2, down / 2});
    return std::pair(double(large) / (up - model.latency), double(large) / (down - model.latency));
  };
  if (!staging_ || !relays())
    std::tie(model.upload_rate, model.download_rate) = rates(allocate_host(large));
  if (!relays()) return model;
  const auto [up, down] = rates(pinned_scratch(large));
  model.relay_rate = (up + down) / 2;
  // Staging is as fast as the host's cores can copy, up to the speed of the bus.
  if (staging_)
    model = {model.latency, std::min(model.upload_rate, up), std::min(model.download_rate, down),
             model.relay_rate, model.relay_rate};
  return model;
}

} // namespace clcl::exec
