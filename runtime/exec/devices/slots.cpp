#include "exec/devices/slots.hpp"

#include "metadata/digest.hpp"
#include "plan/tuning.hpp"

#include <fmt/core.h>

namespace clcl::exec {
namespace {

std::string slot_key(const DeviceInfo &gpu) { return fmt::format("slot 1\n{}", slot_of(gpu)); }

} // namespace

std::uint64_t slot_of(const DeviceInfo &gpu) {
  std::string place;
  if (std::ranges::binary_search(gpu.extensions, "cl_khr_pci_bus_info")) {
    constexpr cl_device_info pci_bus_info = 0x410F;
    for (const cl_uint part : device_info<std::array<cl_uint, 4>>(gpu.id, pci_bus_info))
      place += fmt::format("{}:", part);
  } else {
    place = std::to_string(std::ranges::find(all_devices(), gpu.id) - all_devices().begin());
  }
  return metadata::short_digest(gpu.name + '\n' + place);
}

Slots::Speed Slots::speed(const DeviceInfo &gpu) const {
  const auto stored = Cache(settings_, Cache::Kind::Timings).load(slot_key(gpu));
  return stored == "fast" ? Speed::Fast : stored == "slow" ? Speed::Slow : Speed::Unknown;
}

Slots::Speed Slots::speed(const plan::LinkModel &measured) {
  return measured.relay_rate < plan::tuning.slow_slot_rate ? Speed::Slow : Speed::Fast;
}

void Slots::note(const DeviceInfo &gpu, const plan::LinkModel &measured) const {
  if (speed(gpu) != speed(measured))
    Cache(settings_, Cache::Kind::Timings)
        .store(slot_key(gpu), speed(measured) == Speed::Slow ? "slow" : "fast");
}

} // namespace clcl::exec
