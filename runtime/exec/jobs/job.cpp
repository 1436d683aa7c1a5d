#include "exec/jobs/job.hpp"

#include "exec/jobs/fusion.hpp"

#include <algorithm>
#include <set>

namespace clcl::exec {
namespace {

Launch with_settled_groups(const BoundLaunch &launch) {
  Launch copy = launch.launch();
  copy.local = launch.grid().local;
  copy.schedule = nullptr;
  return copy;
}

bool clash(const plan::Touch &a, const plan::Touch &b) {
  return a.own.intersects(b.need) || a.own.intersects(b.own) || a.need.intersects(b.own);
}

plan::Touch by_address(const plan::Touch &touch, Storage &storage) {
  const auto start = reinterpret_cast<std::uintptr_t>(storage.allocated_host());
  return {touch.need.shifted(start), touch.own.shifted(start)};
}

} // namespace

bool Job::may_wait(const BoundLaunch &launch, std::optional<std::size_t> chosen) try {
  Kernel &kernel = launch.kernel();
  const metadata::Kernel &described = kernel.metadata();
  // Other reasons against splitting, such as printing, are effects that footprints do not show.
  if (!described.rewritten || launch.has_images() || launch.uses_addresses() ||
      (described.reason && described.hazard != metadata::Hazard::AtomicResult))
    return false;
  Device &device = chosen ? launch.engine().device(*chosen) : kernel.program().first_device();
  if (!kernel.accepts(device, launch.grid().local) || launch.compact(device)) return false;
  const Kernel::Instance &instance = kernel.instance(device);
  std::uint64_t local_memory = instance.local_memory;
  for (const Argument &argument : launch.launch().arguments) local_memory += argument.local_size;
  return launch.grid().group_size() <= instance.largest_group &&
         local_memory <= device.info().local_memory;
} catch (const Error &) {
  // The device lacks the kernel. An ordinary launch tries the others, or names the fault.
  return false;
}

Job::Job(const BoundLaunch &launch, const Command &command)
    : launch_(with_settled_groups(launch)), bound_(launch_),
      on_device_time_(command.on_device_time), chosen_(command.device) {
  touches_ = bound_.kernel().plans().whole(bound_.facts());
}

Command Job::command() const {
  return {.on_device_time = on_device_time_, .device = chosen_, .in_background = true};
}

plan::JobFacts Job::facts(const Device &device) const {
  return plan::job_facts(bound_.facts(), touches_, device.info().memory);
}

bool Job::conflicts(const Job &other) const {
  for (std::size_t s = 0; s < touches_.size(); ++s)
    for (std::size_t t = 0; t < other.touches_.size(); ++t) {
      Storage &mine = *bound_.storages()[s];
      Storage &theirs = *other.bound_.storages()[t];
      if (&mine == &theirs ? clash(touches_[s], other.touches_[t])
                           : mine.aliases(theirs) && clash(by_address(touches_[s], mine),
                                                           by_address(other.touches_[t], theirs)))
        return true;
    }
  return false;
}

bool Job::conflicts(const Claim &claim) const {
  for (std::size_t s = 0; s < touches_.size(); ++s)
    if ((claim.writes || !touches_[s].own.empty()) && bound_.storages()[s]->aliases(*claim.storage))
      return true;
  return false;
}

void Job::record(const Device &device, bool fused) const {
  const Kernel &kernel = bound_.kernel();
  kernel.engine().recorder().with([&](Recording &) {
    KernelRecord &record = kernel.record();
    ++record.launches;
    record.fused_launches += fused ? 1 : 0;
    ++record.job_launches;
    record.groups[device.index()] += bound_.grid().group_count();
    record.reason = kernel.metadata().reason.value_or(fused ? "it was fused with another launch"
                                                            : "it ran beside other launches");
    record.choice.clear();
  });
}

void Job::note_moved(std::uint64_t bytes) const {
  bound_.engine().recorder().with(
      [&](Recording &) { bound_.kernel().record().bytes_moved += bytes; });
}

bool fit_beside_others(std::span<const BoundLaunch *const> launches, const Device &device) {
  std::set<const Storage *> absent;
  for (const BoundLaunch *launch : launches) {
    if (launch->compact(device)) return false;
    for (const Storage *storage : launch->storages()) {
      if (storage->addressable(device, {0, storage->size()})) continue;
      if (!storage->window(device).empty()) return false;
      absent.insert(storage);
    }
  }
  std::uint64_t size = 0;
  for (const Storage *storage : absent) size += storage->size();
  return size == 0 || launches[0]->engine().residency(device.index()).has_room(size) ||
         device.in_place();
}

Sequence Batch::enqueue(Device &device, std::span<const std::vector<DeviceBuffer>> buffers,
                        Watch watch) const {
  for (const Job *job : jobs) {
    if (auto told = job->command().on_device_time)
      watch.on_done = [earlier = std::move(watch.on_done), told = std::move(told)](Interval time) {
        if (earlier) earlier(time);
        told(time);
      };
    time_kernel(watch, job->bound().kernel());
  }
  const BoundLaunch &first = jobs[0]->bound();
  if (!fused) return first.enqueue(device, buffers[0], {{}, first.grid().groups}, std::move(watch));
  return fused->enqueue(device, first, buffers[0], jobs[1]->bound(), buffers[1], mix,
                        std::move(watch));
}

} // namespace clcl::exec
