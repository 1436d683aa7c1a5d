#include "commands.hpp"
#include "exec/drivers/discovery.hpp"
#include "exec/system/settings.hpp"

#include <fmt/core.h>

namespace clcl::cli {

int list_devices() {
  exec::read_settings(); // For its complaints.
  const std::span devices = exec::require_devices();
  fmt::print("{:>2}  {:<11}  {:>5}  {:>10}  {}\n", "#", "type", "units", "memory", "device");
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const exec::DeviceInfo info(devices[i]);
    fmt::print("{:>2}  {:<11}  {:>5}  {:>6} MiB  {} ({}, OpenCL {}.{})\n", i, info.type_name(),
               info.compute_units, info.memory >> 20, info.name, info.platform_name,
               info.version / 100, info.version / 10 % 10);
  }
  return 0;
}

} // namespace clcl::cli
