#include "exec/recorder.hpp"

#include <algorithm>

namespace clcl::exec {

std::vector<std::string> KernelRecord::merges() const {
  std::vector<std::string> names;
  for (std::size_t rung = 0; rung < rungs.size(); ++rung)
    if (rungs[rung]) names.emplace_back(plan::rung_names[rung]);
  return names;
}

KernelRecord &Recording::kernel(const std::string &name) {
  const auto found = std::ranges::find(kernels, name, &KernelRecord::name);
  if (found != kernels.end()) return *found;
  return kernels.emplace_back(
      KernelRecord{.name = name, .groups = std::vector<std::uint64_t>(devices.size())});
}

void Recording::add(const Recording &other) {
  std::vector<std::size_t> position;
  for (const DeviceInfo &device : other.devices) {
    position.push_back(std::ranges::find(devices, device.id, &DeviceInfo::id) - devices.begin());
    if (position.back() == devices.size()) devices.push_back(device);
  }
  for (KernelRecord &record : kernels) record.groups.resize(devices.size());

  bytes_moved += other.bytes_moved;
  for (const KernelRecord &theirs : other.kernels) {
    if (theirs.launches == 0) continue;
    KernelRecord &ours = kernel(theirs.name);
    ours.launches += theirs.launches;
    ours.split_launches += theirs.split_launches;
    for (std::size_t i = 0; i < position.size(); ++i) ours.groups[position[i]] += theirs.groups[i];
    ours.rungs |= theirs.rungs;
    if (!theirs.reason.empty()) ours.reason = theirs.reason;
    if (!theirs.choice.empty()) ours.choice = theirs.choice;
    ours.bytes_moved += theirs.bytes_moved;
    ours.timed_launches += theirs.timed_launches;
    ours.timed += theirs.timed;
    ours.verified_launches += theirs.verified_launches;
    ours.mismatches += theirs.mismatches;
  }
  commands.insert(commands.end(), other.commands.begin(), other.commands.end());
  for (Activity activity : other.activities) {
    if (activity.device) activity.device = position[*activity.device];
    activities.push_back(std::move(activity));
  }
}

void Recorder::add(Activity activity) {
  const std::lock_guard lock(mutex_);
  if (activity.kind == Activity::Kind::Upload || activity.kind == Activity::Kind::Download)
    recording_.bytes_moved += activity.amount;
  if (tracing_) recording_.activities.push_back(std::move(activity));
}

} // namespace clcl::exec
