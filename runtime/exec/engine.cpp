#include "exec/engine.hpp"

#include "exec/jobs/fusion.hpp"
#include "exec/jobs/job_queue.hpp"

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

Engine::Member::Member(std::size_t index, cl_device_id id, const Settings &settings,
                       Recorder &recorder)
    : device(index, DeviceInfo(id),
             !settings.device_memory && settings.in_place.value_or(!settings.schedule),
             settings.queues),
      link(device, recorder, settings.staging), residency(anchors, capacity_of(device, settings)) {}

Engine::Engine(std::span<const cl_device_id> devices, Settings settings)
    : settings_(std::move(settings)), recorder_(!settings_.trace.empty()),
      fusions_(std::make_unique<Fusions>(*this)) {
  if (devices.empty() || devices.size() > plan::most_devices)
    throw Error(CL_INVALID_VALUE,
                fmt::format("a context needs at least one device and at most {}, not {}",
                            plan::most_devices, devices.size()));
  for (cl_device_id id : devices) {
    try {
      if (is_remote(id)) tethered_context(id);
    } catch (const Error &) {
      // It is tried again below, and reported there.
    }
  }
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
  std::ranges::stable_sort(ranking_, std::greater{},
                           [&](std::size_t i) { return device(i).info().rank(); });
  jobs_ = std::make_unique<JobQueue>(*this);
  subscription_.emplace(recorder_, settings_, [this] {
    try {
      if (!birthplace_.inherited() && !exit_interrupted_a_call()) finish();
    } catch (const Error &error) {
      warn(error.what());
    }
  });
}

Engine::~Engine() {
  for (const auto &member : members_) member->device.drain();
}

Device &Engine::lead() const {
  for (const std::size_t index : ranking_)
    if (!device(index).failed()) return device(index);
  return device(ranking_[0]);
}

void Engine::wait(const Fence &fence) const {
  jobs_->release();
  if (!fence.tickets_.empty()) jobs_->help(fence.tickets_);
  for (const auto &ticket : fence.tickets_) ticket->wait();
  for (const auto &ticket : fence.tickets_) ticket->check(), wait(ticket->fence());
  for (std::size_t i = 0; i < fence.sequences_.size(); ++i)
    if (fence.sequences_[i] != 0) device(i).wait(fence.sequences_[i]);
}

bool Engine::poll(const Fence &fence) const {
  jobs_->release();
  bool done = std::ranges::all_of(fence.tickets_, [&](const auto &ticket) {
    return ticket->resolved() && poll(ticket->fence());
  });
  for (std::size_t i = 0; i < fence.sequences_.size(); ++i)
    done = device(i).poll(fence.sequences_[i]) && done;
  return done;
}

bool Engine::reached(const Fence &fence) const {
  for (const auto &ticket : fence.tickets_)
    if (!ticket->resolved() || ticket->failed() || !reached(ticket->fence())) return false;
  for (std::size_t i = 0; i < fence.sequences_.size(); ++i)
    if (!device(i).reached(fence.sequences_[i])) return false;
  return true;
}

void Engine::flush() const {
  if (abandoned()) return;
  jobs_->release();
  for (const auto &member : members_) member->device.flush();
}

void Engine::finish() const {
  jobs_->finish();
  for (const auto &member : members_) member->device.settle();
}

} // namespace clcl::exec
