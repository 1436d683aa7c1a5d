#include "exec/devices/link.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// Below this size, waking threads costs more than they save.
constexpr std::uint64_t smallest_staged_transfer = 2 << 20;
constexpr std::uint64_t most_unstaged_rows = 64;

class Counted {
public:
  explicit Counted(std::atomic<unsigned> &count) : count_(count) { ++count_; }
  ~Counted() { --count_; }
  Counted(const Counted &) = delete;
  Counted &operator=(const Counted &) = delete;

private:
  std::atomic<unsigned> &count_;
};

/// PoCL-Remote 6.0 puts the bytes of a rectangular transfer in the wrong places.
template <class Host>
cl_int enqueue_rows(const Device &device, cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                    const Stripes &where, Host host, cl_event *event) {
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

} // namespace

Link::Link(Device &device, Recorder &recorder, std::optional<bool> staged)
    : device_(device), recorder_(recorder) {
  const DeviceInfo &info = device.info();
  const bool on_bus = info.type == CL_DEVICE_TYPE_GPU && !info.unified_memory && !info.remote;
  if (!staged.value_or(on_bus && host_cores() > 2)) return;
  try {
    staging_ = std::make_unique<Staging>(device);
  } catch (const Error &error) {
    warn(std::string(error.what()) + "; transfers will be slower");
  }
}

bool Link::stages(const Stripes &where, const std::byte *host, Sequence after) const {
  if (!staging_) return false;
  // From ordinary memory, a rectangular transfer can be a hundred times slower than a plain one.
  if (where.size() >= smallest_staged_transfer || where.count > most_unstaged_rows) return true;
  // In the device's own queue, it would wait for kernels and transfers that do not concern it.
  if (device_.occupied() && !device_.held_up(after)) return true;
  return users_ > 1 || (where.size() > largest_deferred_upload && staging_->is_pinned(host));
}

Sequence Link::send(cl_mem buffer, const Stripes &where, Source from, Sequence after) {
  const Counted counted(users_);
  device_.require_sound();
  if (stages(where, from.data, after)) {
    device_.wait(after);
    staging_->upload(buffer, where, from);
    return after;
  }
  const bool deferred =
      where.size() <= largest_deferred_upload && device_.info().type == CL_DEVICE_TYPE_GPU;
  std::shared_ptr<std::byte> aside;
  if (deferred || device_.info().remote) {
    aside = allocate_host(where.size());
    copy_in_parallel({aside.get(), where.length}, from, where);
    from = {aside.get(), where.length};
  }
  const Watch watch{.keep = aside, .blocking = !deferred};
  return device_.submit("a write", watch, [&](cl_command_queue queue, cl_event *event) {
    return enqueue_rows(device_, queue, buffer, watch.blocking, where, from, event);
  });
}

void Link::receive(cl_mem buffer, const Stripes &where, Target to, Sequence after) {
  const Counted counted(users_);
  device_.require_sound();
  if (stages(where, to.data, after)) {
    device_.wait(after);
    return staging_->download(buffer, where, to);
  }
  const std::shared_ptr<std::byte> aside =
      device_.info().remote ? allocate_host(where.size()) : nullptr;
  const Target target = aside ? Target{aside.get(), where.length} : to;
  const Sequence sequence = device_.submit(
      "a read", {.keep = aside, .blocking = true}, [&](cl_command_queue queue, cl_event *event) {
        return enqueue_rows(device_, queue, buffer, CL_TRUE, where, target, event);
      });
  device_.finished(sequence);
  device_.wait(sequence);
  if (aside) copy_in_parallel(to, target, where);
}

Sequence Link::upload(cl_mem buffer, const Stripes &where, Source from, Sequence after) {
  if (recorder_.tracing()) device_.wait(after);
  const Time start = now();
  const Sequence sequence = send(buffer, where, from, after);
  recorder_.add({Activity::Kind::Upload, {}, device_.index(), {start, now()}, where.size()});
  return sequence;
}

void Link::download(cl_mem buffer, const Stripes &where, Target to, Sequence after) {
  // A trace should show the transfer, and not the wait for a kernel before it.
  if (recorder_.tracing()) device_.wait(after);
  const Time start = now();
  receive(buffer, where, to, after);
  recorder_.add({Activity::Kind::Download, {}, device_.index(), {start, now()}, where.size()});
}

plan::LinkModel Link::measure() {
  constexpr std::uint64_t large = 1 << 20;
  const std::shared_ptr<std::byte> host = allocate_host(large);
  const auto buffer = create("allocating on " + device_.label(), device_.cl().clCreateBuffer,
                             device_.context(), CL_MEM_READ_WRITE, large, nullptr);
  const auto time = [&](std::uint64_t size, bool up) {
    Time least = INT64_MAX;
    for (int round = 0; round < 2; ++round) {
      const Time start = now();
      if (up)
        device_.wait(send(buffer.get(), {0, size, size}, {host.get()}, 0));
      else
        receive(buffer.get(), {0, size, size}, {host.get()}, 0);
      least = std::min(least, now() - start);
    }
    return seconds(least);
  };
  const double up = time(large, true);
  const double down = time(large, false);
  const double latency = std::min({time(4, false), up / 2, down / 2});
  return {latency, large / (up - latency), large / (down - latency)};
}

} // namespace clcl::exec
