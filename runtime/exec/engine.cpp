#include "exec/engine.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {

void Fence::add(const Device &device, Sequence sequence) {
  if (!device.busy(sequence)) return;
  if (sequences_.size() <= device.index()) sequences_.resize(device.index() + 1);
  sequences_[device.index()] = std::max(sequences_[device.index()], sequence);
}

void Fence::add(const Fence &other) {
  if (sequences_.size() < other.sequences_.size()) sequences_.resize(other.sequences_.size());
  for (std::size_t i = 0; i < other.sequences_.size(); ++i)
    sequences_[i] = std::max(sequences_[i], other.sequences_[i]);
}

Engine::Engine(std::span<const cl_device_id> devices, Settings settings)
    : settings_(std::move(settings)), recorder_(!settings_.trace.empty()) {
  const bool in_place = settings_.in_place.value_or(!settings_.schedule);
  for (const cl_device_id &id : devices) {
    try {
      devices_.push_back(std::make_unique<Device>(size(), DeviceInfo(id), in_place));
    } catch (const Error &error) {
      if (devices_.empty() && &id == &devices.back()) throw;
      warn(fmt::format("{}; going on without it", error.what()));
      continue;
    }
    links_.push_back(std::make_unique<Link>(*devices_.back(), recorder_));
    ranking_.push_back(size() - 1);
    recorder_.with([&](Recording &all) { all.devices.push_back(devices_.back()->info()); });
  }
  if (devices_.empty()) throw Error(CL_INVALID_VALUE, "a context needs at least one device");
  std::ranges::stable_sort(ranking_, std::greater{},
                           [&](std::size_t i) { return device(i).info().nominal_speed(); });
  subscription_.emplace(recorder_, settings_, [this] {
    try {
      finish();
    } catch (const Error &error) {
      warn(error.what());
    }
  });
}

void Engine::wait(const Fence &fence) const {
  for (std::size_t i = 0; i < fence.sequences_.size(); ++i)
    if (fence.sequences_[i] != 0) device(i).wait(fence.sequences_[i]);
}

bool Engine::poll(const Fence &fence) const {
  bool done = true;
  for (std::size_t i = 0; i < fence.sequences_.size(); ++i)
    done = device(i).poll(fence.sequences_[i]) && done;
  return done;
}

bool Engine::reached(const Fence &fence) const {
  for (std::size_t i = 0; i < fence.sequences_.size(); ++i)
    if (device(i).busy(fence.sequences_[i])) return false;
  return true;
}

void Engine::flush() const {
  for (const auto &device : devices_) device->flush();
}

void Engine::finish() const {
  for (const auto &device : devices_)
    if (device->busy(device->issued())) device->wait(device->issued());
}

} // namespace clcl::exec
