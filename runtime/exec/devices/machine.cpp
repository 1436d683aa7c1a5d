#include "exec/devices/machine.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

plan::DeviceModel model_of(const Device &device, const Link &link) {
  const DeviceInfo &info = device.info();
  const bool gpu = info.type == CL_DEVICE_TYPE_GPU;
  plan::DeviceModel model{.nominal_speed = info.nominal_speed(),
                          .saturation = info.compute_units * (gpu ? 1024ULL : 1),
                          .compute_units = info.compute_units,
                          .host_cores = device.shares_host() ? info.compute_units : 0,
                          .launch_seconds = gpu ? 20e-6 : 15e-6 + 5e-6 * info.compute_units,
                          .overlaps = link.staging() != nullptr};
  model.gpu = gpu;
  if (info.is_pocl()) model.first_launch_seconds = 0.2;
  model.link.latency = gpu ? 15e-6 : model.launch_seconds;
  // Until it is measured, the bus is taken to be a fast one.
  if (link.relays()) model.link.relay_rate = 45e9;
  if (model.overlaps) {
    model.link.upload_rate = model.link.download_rate = std::min(25e9, 4e9 * host_cores());
    model.link.direct_rate = 45e9;
  }
  return model;
}

} // namespace

void MachineModel::change(const std::function<void(plan::Machine &)> &edit) {
  const Lock lock(mutex_);
  auto next = std::make_shared<plan::Machine>(*machine_);
  edit(*next);
  machine_ = std::move(next);
}

void MachineModel::add(Device &device, Link &link) {
  const DeviceInfo &info = device.info();
  const std::string kind =
      fmt::format("{} {} {} {} {} {} {}", info.platform_name, info.name, info.driver_version,
                  info.compute_units, device.shares_host(), device.in_place(), info.remote);
  identity_ += fmt::format("{} of {}\n", kind, host_cores());
  kinds_.push_back(kind);
  twins_.push_back(0);
  for (std::size_t i = 0; i < kinds_.size(); ++i)
    if (kinds_[i] == kind) {
      twins_[i] |= plan::DeviceSet(1) << device.index();
      twins_.back() |= plan::DeviceSet(1) << i;
    }
  change([&](plan::Machine &machine) {
    machine.host_cores = host_cores();
    machine.devices.push_back(model_of(device, link));
    machine.devices.back().kind = std::ranges::find(kinds_, kind) - kinds_.begin();
  });
  if (link.relays()) gpus_ |= plan::only(device.index());
  // Builds queue behind this, so no launch considers the device before its link is known.
  if (info.remote || !(link.relays() || device.shares_host() || link.staging() != nullptr ||
                       info.type == CL_DEVICE_TYPE_ACCELERATOR))
    start_measuring(device, link);
}

bool MachineModel::is_first_to_measure(const Device &device) {
  return !plan::has(measuring_.fetch_or(plan::only(device.index())), device.index());
}

void MachineModel::start_measuring(Device &device, Link &link) {
  if (is_first_to_measure(device))
    device.background().post([this, &device, &link] { take_measurement(device, link); });
}

void MachineModel::measure(Device &device, Link &link) {
  if (is_first_to_measure(device)) take_measurement(device, link);
}

void MachineModel::take_measurement(Device &device, Link &link) {
  if (exiting()) return;
  try {
    const plan::LinkModel measured = link.measure(current()->devices[device.index()].link);
    change([&](plan::Machine &machine) {
      plan::DeviceModel &model = machine.devices[device.index()];
      model.link = measured;
      if (!link.relays())
        model.launch_seconds = std::max(model.launch_seconds, 2 * measured.latency);
    });
  } catch (const std::exception &error) {
    warn(error.what());
  }
  measured_ |= plan::only(device.index());
}

} // namespace clcl::exec
