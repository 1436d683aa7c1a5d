#include "exec/jobs/job.hpp"

#include "exec/jobs/fusion.hpp"
#include "exec/order/pending.hpp"

#include <algorithm>
#include <bit>

namespace clcl::exec {
namespace {

std::vector<Job *> batch_of(Job &job) {
  return job.partner != nullptr ? std::vector{&job, job.partner} : std::vector{&job};
}

void record(const Job &job, const Device &device, bool fused, bool specialized,
            std::uint64_t moved) {
  const Kernel &kernel = job.launch.kernel();
  kernel.members().recorder().with([&](Recording &) {
    KernelRecord &record = kernel.record();
    ++record.launches;
    record.fused_launches += fused ? 1 : 0;
    record.specialized_launches += specialized ? 1 : 0;
    ++record.job_launches;
    record.bytes_moved += moved;
    record.groups[device.index()] += job.launch.grid().group_count();
    record.reason = kernel.metadata().reason.value_or(fused ? "it was fused with another launch"
                                                            : "it ran beside other launches");
    record.choice.clear();
  });
}

std::uint64_t bytes_to_move(const Operand &operand, const Device &device) ENGINE_LOCKED {
  const MemoryId memory = operand.storage->memory(device);
  if (memory == MemoryId::Host) return 0;
  return (operand.touch->need - operand.storage->directory().valid(memory)).size() +
         (operand.writes_back ? operand.touch->own.size() : 0);
}

} // namespace

bool Job::may_wait(const BoundLaunch &launch, plan::DeviceSet devices) {
  Kernel &kernel = launch.kernel();
  if (!kernel.metadata().rewritten || kernel.has_hidden_effects() || !launch.aligned())
    return false;
  Device &device = devices != 0 ? launch.memories().device(std::countr_zero(devices))
                                : kernel.program().first_device();
  return kernel.accepts(device, launch.grid().local) && !launch.compact(device) &&
         launch.within_limits(device) && !launch.verifies_variant(device);
}

bool fits_beside_others(const Job &job) {
  std::vector<Storage *> all(job.launch.storages().begin(), job.launch.storages().end());
  if (job.partner != nullptr)
    for (Storage *storage : job.partner->launch.storages())
      if (std::ranges::count(all, storage) == 0) all.push_back(storage);
  return job.launch.memories().residency(job.device->index()).has_room(all);
}

Time run_job(Job &job, Lock &lock, const std::function<void()> &uploaded) {
  Device &device = *job.device;
  const std::vector<Job *> batch = batch_of(job);
  const auto time = std::make_shared<Time>(0);
  Watch watch;
  const bool timed =
      job.timed || job.launch.kernel().sample_due() || job.launch.memories().recorder().tracing();
  if (timed) watch.on_time = [time](Interval run) { *time = run.duration(); };
  std::vector<std::vector<DeviceBuffer>> buffers;
  std::vector<Operand> operands;
  std::vector<std::uint64_t> moved;
  for (const Job *one : batch) {
    buffers.push_back(one->launch.allocate(lock, device, {}));
    moved.push_back(0);
    for (const Operand &operand : one->launch.operands(one->touches, uploaded != nullptr)) {
      moved.back() += bytes_to_move(operand, device);
      operand.storage->on_loan = {};
      operand.storage->history.note_launch(device.index());
      operands.push_back(operand);
    }
    if (const auto &keeper = one->command->placement().timekeeper)
      watch.also_tell([keeper](const Timer &timer) { keeper->ran_on_device(timer); });
    if (timed) time_kernel(watch, one->launch.kernel());
    one->launch.kernel().count_sample();
  }

  Task task(*job.lane, operands);
  try {
    task.supply(lock);
    if (uploaded) uploaded();
    task.start(lock, {}, [&](auto enqueued) {
      enqueued(job.partner == nullptr
                   ? job.launch.enqueue(task.lane(), buffers[0], {{}, job.launch.grid().groups},
                                        std::move(watch))
                   : job.fused->enqueue(task.lane(), job.launch, buffers[0], job.partner->launch,
                                        buffers[1], job.mix, std::move(watch)));
    });
    if (uploaded) task.start_write_back(lock), task.confirm(lock);
  } catch (const std::exception &) {
    task.abandon();
    throw;
  }
  try {
    task.write_back(lock);
  } catch (const Error &error) {
    warn(error.what());
  }
  task.commit();
  for (std::size_t i = 0; i < batch.size(); ++i) {
    batch[i]->completion = task.completion();
    record(*batch[i], device, job.partner != nullptr,
           job.partner != nullptr ? job.fused->specialized(i) : job.launch.specialized(), moved[i]);
  }
  return uploaded ? *time : 0;
}

} // namespace clcl::exec
