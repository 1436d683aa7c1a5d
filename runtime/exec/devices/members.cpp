#include "exec/devices/members.hpp"

#include "exec/drivers/connections.hpp"
#include "exec/drivers/favourite.hpp"
#include "plan/tuning.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

void leave_out(const Error &error) { warn(fmt::format("{}; going on without it", error.what())); }

} // namespace

Members::Member::Member(std::size_t index, cl_device_id id, const Settings &settings,
                        Recorder &recorder)
    : device(index, DeviceInfo(id),
             !settings.device_memory && settings.in_place.value_or(!settings.schedule),
             settings.queues),
      link(device, recorder, settings) {}

Members::Members(std::span<const cl_device_id> devices, Settings settings)
    : settings_(std::move(settings)), recorder_(!settings_.trace.empty()) {
  if (devices.empty() || devices.size() > plan::most_devices)
    throw Error(CL_INVALID_VALUE,
                fmt::format("a context needs at least one device and at most {}, not {}",
                            plan::most_devices, devices.size()));
  for (cl_device_id id : devices) {
    try {
      if (is_remote(id)) guarded_context(id);
    } catch (const Error &) {
      // It is tried again below, and reported there.
    }
  }
  for (const cl_device_id &id : devices) {
    try {
      members_.push_back(std::make_unique<Member>(size(), id, settings_, recorder_));
      ranking_.push_back(size() - 1);
    } catch (const Error &error) {
      if (members_.empty() && &id == &devices.back()) throw;
      leave_out(error);
    }
  }
  std::ranges::stable_sort(ranking_, std::greater{},
                           [&](std::size_t i) { return device(i).info().rank(); });
  try {
    for (const auto &member : members_) {
      model_.add(member->device, member->link);
      run_inline_ = run_inline_ && member->device.info().runs_inline;
      has_several_memories_ = has_several_memories_ || (size() > 1 && !member->device.in_place());
      recorder_.with([&](Recording &all) { all.devices.push_back(member->device.info()); });
    }
    if (!settings_.schedule) choose_gpu();
    open_primary();
  } catch (...) {
    drain();
    throw;
  }
}

void Members::open_primary() {
  for (const std::size_t index : ranking_) {
    try {
      Device &first = device(index);
      // Where another device can stand in, the rewriter runs while a GPU opens. A command that has
      // run before needs no rewriter, and its own timers should not count the opening as a
      // transfer.
      if (first.info().type == CL_DEVICE_TYPE_GPU && index != ranking_.back() &&
          !repeats_short_run())
        first.background().post([&first] {
          try {
            first.context();
          } catch (const Error &error) {
            leave_out(error);
          }
        });
      else
        first.context();
      break;
    } catch (const Error &error) {
      if (index == ranking_.back()) throw;
      leave_out(error);
    }
  }
}

void Members::choose_gpu() {
  // A program that is shown one vendor does not start on a GPU of another.
  std::vector<const Device *> gpus;
  for (const std::size_t index : ranking_)
    if (link(index).relays() &&
        (settings_.identity == Identity::Clcl ||
         device(index).info().platform_name == device(ranking_[0]).info().platform_name))
      gpus.push_back(&device(index));
  if (gpus.size() < 2 || gpus[0]->index() != ranking_[0]) return;
  const DeviceInfo &best = gpus[0]->info();
  const std::span equals(gpus.begin(), std::ranges::find_if(gpus, [&](const Device *gpu) {
                           return gpu->info().rank() != best.rank() ||
                                  gpu->info().platform != best.platform;
                         }));
  if (const auto first = std::ranges::find(equals, favourite_among(equals),
                                           [](const Device *gpu) { return gpu->info().id; });
      first != equals.end())
    std::rotate(equals.begin(), first, first + 1);
  const auto chosen =
      std::ranges::find(ranking_, settings_.share ? tenancy_.claim(gpus) : gpus[0]->index());
  std::rotate(ranking_.begin(), chosen, chosen + 1);
}

cl_device_id Members::favourite_among(std::span<const Device *const> equals) {
  if (equals.size() < 2) return nullptr;
  cl_device_id first = equals[0]->info().id;
  const SiblingGpus siblings(first);
  if (cl_device_id known = siblings.favourite(settings_)) return known;
  // Processes that start meanwhile then leave the links alone, and so do all that have no cache.
  siblings.favour(settings_, first);
  if (siblings.favourite(settings_) == nullptr) return nullptr;
  const Device *fastest = equals[0];
  for (const Device *gpu : equals) {
    model_.measure(device(gpu->index()), link(gpu->index()));
    if (slot_rate(*gpu) > slot_rate(*fastest)) fastest = gpu;
    // Opening a GPU takes long, so the first in a fast slot ends the search.
    if (slot_rate(*gpu) >= plan::tuning.slow_slot_rate) break;
  }
  if (fastest != equals[0]) siblings.favour(settings_, fastest->info().id);
  return fastest->info().id;
}

double Members::slot_rate(const Device &gpu) const {
  return gpu.failed() ? 0 : model_.current()->devices[gpu.index()].link.relay_rate;
}

void Members::favour(std::size_t index) {
  const Device &gpu = device(index);
  if (gpu.info().rank() == primary().info().rank() &&
      slot_rate(gpu) >= std::min(plan::tuning.slow_slot_rate, slot_rate(primary())) &&
      favoured_.exchange(&gpu) != &gpu)
    SiblingGpus(gpu.info().id).favour(settings_, gpu.info().id);
}

Members::~Members() { drain(); }

void Members::drain() {
  optional_builds_.drain();
  for (const auto &member : members_) {
    member->device.background().drain();
    // The lanes may hold memory that the link has lent them.
    member->device.issued().wait_ignoring_errors();
  }
}

bool Members::measure_link(std::size_t index) {
  wants_primary_link_ = true;
  if (model_.assumes_link(index)) model_.start_measuring(device(index), link(index));
  return !model_.assumes_link(index);
}

void Members::measure_primary_link() { model_.measure(primary(), link(primary().index())); }

bool Members::has_gpu_team(std::size_t index) {
  return link(index).relays() && !std::has_single_bit(model_.peers(index));
}

Device &Members::primary() const {
  for (const std::size_t index : ranking_)
    if (!device(index).failed()) return device(index);
  return device(ranking_[0]);
}

} // namespace clcl::exec
