#include "spread/chunks.hpp"

#include "exec/programs/speeds.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <numeric>

namespace clcl::spread {
namespace {

struct DeviceClass {
  int code;
  cl_device_type type;
  const char *name;
};
constexpr DeviceClass device_classes[] = {
    {ClclSpreadCpu, CL_DEVICE_TYPE_CPU, "cpu"},
    {ClclSpreadGpu, CL_DEVICE_TYPE_GPU, "gpu"},
    {ClclSpreadAccelerator, CL_DEVICE_TYPE_ACCELERATOR, "accelerator"}};

plan::Schedule user_schedule(ClclSpreadCut cut) {
  if (cut == nullptr) throw std::invalid_argument("the schedule's function is null");
  return [cut](const plan::Workload &work) {
    std::vector<plan::Chunk> chunks;
    for (std::uint64_t at = 0; at < work.groups; at = chunks.back().groups.end()) {
      int device = -1;
      const long size = cut(long(at), long(work.groups - at), int(work.devices), &device);
      if (size <= 0)
        throw std::invalid_argument(fmt::format(
            "the schedule's function gave the chunk at iteration {} a size of {}", at, size));
      if (device < -1 || device >= int(work.devices))
        throw std::invalid_argument(
            fmt::format("the schedule's function chose position {} in a list of {} devices", device,
                        work.devices));
      chunks.push_back({{at, std::min<std::uint64_t>(size, work.groups - at)}});
      if (device >= 0) chunks.back().device = device;
    }
    return chunks;
  };
}

plan::Schedule by_speed(exec::Kernel &kernel, std::span<const std::size_t> devices) {
  const std::vector<double> speeds = exec::relative_speeds(kernel);
  std::vector<double> weights;
  for (const std::size_t device : devices) weights.push_back(speeds[device]);
  return plan::weighted_schedule(std::move(weights));
}

/// The schedule, and how many iterations make one of the units that it cuts.
std::pair<plan::Schedule, std::uint64_t> schedule_of(exec::Kernel &kernel, const Clauses &clauses,
                                                     std::uint64_t iterations) {
  const exec::Engine &engine = exec::Engine::of(kernel.members());
  const std::uint64_t group = group_size(engine, clauses.devices, iterations);
  const auto chunk = std::uint64_t(clauses.chunk);
  const auto in_iterations = [&](std::string_view name) {
    return std::pair(plan::named_schedule(name, chunk != 0 ? 1 : 0), chunk != 0 ? chunk : group);
  };
  switch (clauses.schedule) {
  case ClclSpreadDefault:
    if (engine.settings().schedule) return {engine.settings().schedule, group};
    if (is_automatic(clauses, engine)) return {by_speed(kernel, clauses.devices), group};
    return in_iterations("static");
  case ClclSpreadStatic: return in_iterations("static");
  case ClclSpreadDynamic: return in_iterations("dynamic");
  // The size of a guided chunk is only a lower bound, so whole groups will do.
  case ClclSpreadGuided:
    return {plan::named_schedule("guided", plan::ceil_div(chunk, group)), group};
  case ClclSpreadAuto: return {by_speed(kernel, clauses.devices), group};
  case ClclSpreadUser: return {user_schedule(clauses.cut), 1};
  }
  throw std::invalid_argument("the loop has a schedule of a later version of clcl");
}

} // namespace

std::vector<std::size_t> resolve_devices(const exec::Engine &engine,
                                         std::span<const Device> numbered,
                                         std::span<const int> list) {
  std::vector<std::size_t> devices;
  const auto add = [&](auto matches) {
    const std::size_t before = devices.size();
    for (std::size_t i = 0; i < engine.size(); ++i)
      if (matches(engine.device(i).info())) devices.push_back(i);
    return devices.size() != before;
  };
  if (list.empty()) add([](const auto &) { return true; });
  for (const int entry : list) {
    const auto *kind = std::ranges::find(device_classes, entry, &DeviceClass::code);
    if (kind != std::end(device_classes)) {
      if (!add([&](const auto &info) { return info.type == kind->type; }))
        throw std::invalid_argument(fmt::format("there is no device of class '{}'", kind->name));
    } else if (entry < 0 || std::size_t(entry) >= numbered.size()) {
      throw std::invalid_argument(fmt::format(
          "device {} does not exist; {}", entry,
          numbered.size() == 1 ? "there is only device 0"
                               : fmt::format("there are devices 0 to {}", numbered.size() - 1)));
    } else if (!add([&](const auto &info) { return info.id == numbered[entry].id; })) {
      throw std::runtime_error(fmt::format("device {} could not be opened", entry));
    }
  }
  return devices;
}

bool is_automatic(const Clauses &clauses, const exec::Engine &engine) {
  if (clauses.schedule != ClclSpreadDefault) return clauses.schedule == ClclSpreadAuto;
  const char *variable = std::getenv("CLCL_SCHEDULE");
  return variable != nullptr && *variable != 0 && !engine.settings().schedule;
}

std::uint64_t group_size(const exec::Engine &engine, std::span<const std::size_t> devices,
                         std::uint64_t iterations) {
  std::uint64_t groups = 0;
  std::uint64_t largest = UINT64_MAX;
  for (const std::size_t device : devices) {
    const exec::DeviceInfo &info = engine.device(device).info();
    groups += std::max(16U, info.compute_units);
    largest = std::min<std::uint64_t>({largest, info.largest_group, info.largest_group_sizes[0]});
  }
  // A CPU pays for the start of each group, which shows in a long loop with a light body.
  constexpr std::uint64_t wide = 2048;
  if (devices.size() == 1 && engine.device(devices[0]).info().type == CL_DEVICE_TYPE_CPU &&
      wide <= largest && iterations / wide >= 16 * groups)
    return wide;
  for (const std::uint64_t size : {256, 32})
    if (size <= largest && iterations / size >= groups) return size;
  return 1;
}

std::vector<plan::Chunk> cut_iterations(exec::Kernel &kernel, const Clauses &clauses,
                                        std::uint64_t iterations) {
  const auto [schedule, unit] = schedule_of(kernel, clauses, iterations);
  auto chunks = plan::cut(schedule, {plan::ceil_div(iterations, unit), 1, clauses.devices.size()});
  for (auto &[range, device] : chunks) {
    range.first *= unit;
    range.count = std::min(range.count * unit, iterations - range.first);
    if (device) device = clauses.devices[*device];
  }
  return chunks;
}

} // namespace clcl::spread
