#include "exec/engine.hpp"

#include "exec/fusion.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {

namespace {

plan::Capacity capacity_of(const Device &device, const Settings &settings) {
  const DeviceInfo &info = device.info();
  // A driver needs some of its memory for itself. Working in place allocates nothing.
  const std::uint64_t own = device.in_place() ? UINT64_MAX / 2 : info.memory - info.memory / 16;
  return {std::min(own, settings.device_memory.value_or(own)), info.largest_allocation,
          info.alignment};
}

} // namespace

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

Engine::Member::Member(std::size_t index, cl_device_id id, const Settings &settings,
                       Recorder &recorder)
    : device(index, DeviceInfo(id),
             !settings.device_memory && settings.in_place.value_or(!settings.schedule)),
      link(device, recorder, settings.staging), residency(device, capacity_of(device, settings)) {}

Engine::Engine(std::span<const cl_device_id> devices, Settings settings)
    : settings_(std::move(settings)), recorder_(!settings_.trace.empty()),
      fusions_(std::make_unique<Fusions>(*this)) {
  if (devices.empty() || devices.size() > plan::most_devices)
    throw Error(CL_INVALID_VALUE,
                fmt::format("a context needs at least one device and at most {}, not {}",
                            plan::most_devices, devices.size()));
  for (const cl_device_id &id : devices) {
    try {
      members_.push_back(std::make_unique<Member>(size(), id, settings_, recorder_));
    } catch (const Error &error) {
      if (members_.empty() && &id == &devices.back()) throw;
      warn(fmt::format("{}; going on without it", error.what()));
      continue;
    }
    Member &member = *members_.back();
    model_.add(member.device, member.link);
    ranking_.push_back(member.device.index());
    recorder_.with([&](Recording &all) { all.devices.push_back(member.device.info()); });
  }
  // However fast a remote device is, only timing shows whether its link is worth crossing.
  std::ranges::stable_sort(ranking_, std::greater{}, [&](std::size_t i) {
    return std::pair(!device(i).info().remote, device(i).info().nominal_speed());
  });
  subscription_.emplace(recorder_, settings_, [this] {
    try {
      finish();
    } catch (const Error &error) {
      warn(error.what());
    }
  });
}

Engine::~Engine() {
  for (const auto &member : members_) member->device.drain();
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
  for (const auto &member : members_) member->device.flush();
}

void Engine::finish() const {
  for (const auto &member : members_)
    if (Device &device = member->device; device.busy(device.issued())) device.wait(device.issued());
}

} // namespace clcl::exec
