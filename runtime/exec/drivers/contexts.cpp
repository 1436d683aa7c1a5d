#include "exec/drivers/contexts.hpp"

#include "exec/system/threads.hpp"

#include <future>
#include <map>

namespace clcl::exec {
namespace {

constexpr Time least_costly_opening = 30'000'000;
constexpr std::chrono::seconds time_kept{1}, time_kept_if_early{10};

OpenContext open_now(cl_device_id device) {
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM,
      reinterpret_cast<cl_context_properties>(
          device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM)),
      0};
  const Time start = now();
  OpenContext opened;
  opened.context.reset(
      driver(device).clCreateContext(properties, 1, &device, nullptr, nullptr, &opened.status));
  opened.costly = now() - start >= least_costly_opening;
  return opened;
}

/// The contexts that nobody has, one a device at most.
class Spares {
public:
  static Spares &instance() {
    static Spares &spares = *new Spares;
    return spares;
  }

  /// Closes it after `time`, unless it has been taken by then.
  void keep(cl_device_id device, std::future<OpenContext> context, std::chrono::seconds time) {
    if (birthplace_.inherited()) return;
    const Lock lock(mutex_);
    if (spares_.contains(device)) return;
    spawn(
        [this, device, time, number = ++kept_] {
          std::this_thread::sleep_for(time);
          const ExitDelay delay;
          if (!exiting()) take(device, number);
        },
        AtExit::Abandon);
    spares_[device] = {kept_, std::move(context)};
  }

  /// With a `number`, only the spare that was kept as that one.
  std::optional<OpenContext> take(cl_device_id device, std::uint64_t number = 0) {
    if (birthplace_.inherited()) return std::nullopt;
    Lock lock(mutex_);
    const auto found = spares_.find(device);
    if (found == spares_.end() || (number != 0 && found->second.first != number))
      return std::nullopt;
    auto node = spares_.extract(found);
    lock.unlock();
    return node.mapped().second.get();
  }

private:
  const Birthplace birthplace_;
  Mutex mutex_;
  std::map<cl_device_id, std::pair<std::uint64_t, std::future<OpenContext>>>
      spares_ GUARDED_BY(mutex_);
  std::uint64_t kept_ GUARDED_BY(mutex_) = 0;
};

} // namespace

void open_context_early(cl_device_id device) try {
  const auto promise = std::make_shared<std::promise<OpenContext>>();
  std::future<OpenContext> opened = promise->get_future();
  spawn([promise, device] { promise->set_value(open_now(device)); });
  Spares::instance().keep(device, std::move(opened), time_kept_if_early);
} catch (const std::system_error &) {
  // It is opened when it is needed.
}

OpenContext open_context(cl_device_id device) {
  auto spare = Spares::instance().take(device);
  return spare ? *std::move(spare) : open_now(device);
}

void close_context(cl_device_id device, OpenContext context) try {
  if (!context.context || !context.costly) return;
  std::promise<OpenContext> promise;
  promise.set_value(std::move(context));
  Spares::instance().keep(device, promise.get_future(), time_kept);
} catch (const std::system_error &) {
  // It has been closed at once.
}

} // namespace clcl::exec
