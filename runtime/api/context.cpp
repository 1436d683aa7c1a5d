#include "api/state.hpp"

#include "exec/drivers/selection.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl {

using detail::Access;
using detail::translated;

namespace {

Device describe(const exec::DeviceInfo &info) {
  return {info.id, info.name, info.platform_name, info.type};
}

} // namespace

std::vector<Device> devices(std::string_view list) {
  return translated([&] {
    std::vector<Device> result;
    for (cl_device_id id :
         exec::select_devices(list.empty() ? exec::read_settings().devices : list))
      result.push_back(describe(exec::DeviceInfo(id)));
    return result;
  });
}

Context::Context() : Context(clcl::devices()) {}

Context::Context(const std::vector<Device> &devices) {
  std::vector<cl_device_id> ids;
  for (const Device &device : devices) {
    if (device.id == nullptr || std::ranges::find(ids, device.id) != ids.end())
      throw Error(CL_INVALID_DEVICE, fmt::format("device {} of the context is {}", ids.size(),
                                                 device.id == nullptr ? "null" : "listed twice"));
    ids.push_back(device.id);
  }
  state_ = std::make_shared<detail::ContextState>(
      translated([&] { return std::make_shared<exec::Engine>(ids, exec::read_settings()); }));
}

std::vector<Device> Context::devices() const {
  const exec::Engine &engine = *Access::state(*this).engine;
  std::vector<Device> result;
  for (std::size_t i = 0; i < engine.size(); ++i)
    result.push_back(describe(engine.device(i).info()));
  return result;
}

void Context::finish() const {
  translated([&] { Access::state(*this).engine->order().finish(); });
}

Report Context::report() const {
  return Access::state(*this).engine->recorder().with([](const exec::Recording &recording) {
    Report report{recording.bytes_moved};
    for (const exec::KernelRecord &kernel : recording.kernels)
      if (kernel.launches != 0)
        report.kernels.push_back({kernel.name, kernel.launches, kernel.split_launches,
                                  kernel.fused_launches, kernel.job_launches, kernel.groups,
                                  kernel.merges(), kernel.reason});
    return report;
  });
}

} // namespace clcl
