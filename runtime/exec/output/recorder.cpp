#include "exec/output/recorder.hpp"

#include <algorithm>
#include <limits>

namespace clcl::exec {
namespace {

bool same_device(const DeviceRecord &a, const DeviceRecord &b) {
  if (a.id != nullptr && b.id != nullptr) return a.id == b.id;
  return a.number == b.number && a.name == b.name && a.platform_name == b.platform_name;
}

/// Returns the time that `next` adds to the unbroken `stretch`, which then takes it in. Earlier
/// stretches are forgotten, so a sum of results lies between the intervals' union and their sum.
Time extend_stretch(Interval &stretch, Interval next) {
  if (next.end < stretch.start) return next.duration();
  if (next.start > stretch.end) return (stretch = next).duration();
  const Time before = stretch.duration();
  stretch = {std::min(stretch.start, next.start), std::max(stretch.end, next.end)};
  return stretch.duration() - before;
}

/// Adds `sign` times the totals of `other`, and returns where its devices are in `sum`.
std::vector<std::size_t> accumulate(Recording &sum, const Recording &other, std::int64_t sign) {
  std::vector<std::size_t> position;
  for (const DeviceRecord &device : other.devices) {
    // Devices that cannot be told apart are paired in order.
    std::size_t i = 0;
    while (i < sum.devices.size() &&
           (!same_device(sum.devices[i], device) || std::ranges::count(position, i) != 0))
      ++i;
    if (i == sum.devices.size()) sum.devices.push_back(device);
    position.push_back(i);
  }
  for (KernelRecord &record : sum.kernels) record.groups.resize(sum.devices.size());

  sum.profiled = sum.profiled || other.profiled;
  sum.bytes_moved += sign * other.bytes_moved;
  sum.untimed_bytes += sign * other.untimed_bytes;
  sum.transfer_time += sign * other.transfer_time;
  sum.build_time += sign * other.build_time;
  sum.dropped_events += sign * other.dropped_events;
  for (const RefusalRecord &theirs : other.refusals) {
    auto ours = std::ranges::find_if(sum.refusals, [&](const RefusalRecord &known) {
      return known.call == theirs.call && known.error == theirs.error;
    });
    if (ours == sum.refusals.end()) ours = sum.refusals.insert(ours, {theirs.call, theirs.error});
    ours->count += sign * theirs.count;
  }
  for (const KernelRecord &theirs : other.kernels) {
    if (theirs.launches == 0 && theirs.timed_launches == 0) continue;
    KernelRecord &ours = sum.kernel(theirs.name);
    for (const auto &[name, counter] : kernel_counters) ours.*counter += sign * theirs.*counter;
    for (std::size_t i = 0; i < position.size(); ++i)
      ours.groups[position[i]] += sign * theirs.groups[i];
    ours.timed += sign * theirs.timed;
    if (sign < 0) continue;
    ours.strategies |= theirs.strategies;
    if (!theirs.reason.empty()) ours.reason = theirs.reason;
    if (!theirs.choice.empty()) ours.choice = theirs.choice;
    if (!theirs.variant.empty()) ours.variant = theirs.variant, ours.speedup = theirs.speedup;
  }
  return position;
}

} // namespace

std::vector<std::string> KernelRecord::merges() const {
  std::vector<std::string> names;
  for (std::size_t strategy = 0; strategy < strategies.size(); ++strategy)
    if (strategies[strategy]) names.emplace_back(plan::strategy_names[strategy]);
  return names;
}

Time KernelRecord::estimated_time() const {
  if (timed_launches == 0 || timed_launches >= launches) return timed;
  return Time(double(timed) * double(launches) / double(timed_launches));
}

KernelRecord &Recording::kernel(const std::string &name) {
  const auto found = std::ranges::find(kernels, name, &KernelRecord::name);
  if (found != kernels.end()) return *found;
  return kernels.emplace_back(
      KernelRecord{.name = name, .groups = std::vector<std::uint64_t>(devices.size())});
}

KernelRecord Recording::all_kernels() const {
  KernelRecord all{.groups = std::vector<std::uint64_t>(devices.size())};
  for (const KernelRecord &kernel : kernels) {
    for (const auto &[name, counter] : kernel_counters) all.*counter += kernel.*counter;
    for (std::size_t i = 0; i < kernel.groups.size(); ++i) all.groups[i] += kernel.groups[i];
    all.timed += kernel.estimated_time();
  }
  return all;
}

bool Recording::kernel_time_is_estimate() const {
  return std::ranges::any_of(
      kernels, [](const KernelRecord &kernel) { return kernel.timed_launches < kernel.launches; });
}

void Recording::add_totals(const Recording &other) { accumulate(*this, other, 1); }

void Recording::subtract_totals(const Recording &earlier) { accumulate(*this, earlier, -1); }

void Recording::add(const Recording &other) {
  const std::vector<std::size_t> position = accumulate(*this, other, 1);
  // Merged by time, so that the limit cuts both lists at about the same moment.
  auto command = other.commands.begin();
  const auto add_commands_until = [&](Time time) {
    for (; command != other.commands.end() && command->queued <= time; ++command)
      if (admit_event()) commands.push_back(*command);
  };
  for (const Activity &activity : other.activities) {
    add_commands_until(activity.interval.start);
    if (!admit_event()) continue;
    activities.push_back(activity);
    if (activity.device) activities.back().device = position[*activity.device];
  }
  add_commands_until(std::numeric_limits<Time>::max());
}

bool Recording::admit_event() {
  if (events() < event_limit) return true;
  ++dropped_events;
  return false;
}

std::size_t Recording::device_number(std::size_t position) const {
  const auto listed = [](const DeviceRecord &device) { return device.number.has_value(); };
  return std::ranges::all_of(devices, listed) ? *devices[position].number : position;
}

void Recorder::add(Activity activity) {
  const Lock lock(mutex_);
  if (activity.kind == Activity::Kind::Upload || activity.kind == Activity::Kind::Download)
    bytes_moved_ = recording_.bytes_moved += activity.amount;
  if (activity.interval.end == 0)
    recording_.untimed_bytes += activity.amount;
  else if (activity.kind == Activity::Kind::Build)
    recording_.build_time += extend_stretch(building_, activity.interval);
  else if (activity.kind != Activity::Kind::Kernel)
    recording_.transfer_time += extend_stretch(transferring_, activity.interval);
  if (tracing_ && recording_.admit_event()) recording_.activities.push_back(std::move(activity));
}

void Recorder::add_build_time(Interval interval) {
  if (interval.duration() <= 0) return;
  const Lock lock(mutex_);
  recording_.build_time += extend_stretch(building_, interval);
}

} // namespace clcl::exec
