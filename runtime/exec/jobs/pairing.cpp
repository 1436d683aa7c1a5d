#include "exec/jobs/pairing.hpp"

#include "exec/jobs/fusion.hpp"
#include "exec/jobs/job_queue.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace clcl::exec {
namespace {

/// A program that never flushes must not pile up work and memory.
constexpr std::size_t most_held = 256;

/// In proportion to their work-groups, so that the two are spread evenly over the range.
plan::Mix even_mix(const Job &first, const Job &second) {
  constexpr std::uint32_t period = 8;
  const auto own = double(first.bound().grid().group_count());
  const double share = own / (own + double(second.bound().grid().group_count()));
  const std::uint32_t count =
      std::clamp(std::uint32_t(std::lround(period * share)), 1U, period - 1);
  const std::uint32_t common = std::gcd(count, period);
  return {count / common, period / common};
}

} // namespace

bool Pairing::hold(const Launch &launch, Command &command) {
  Jobs done;
  const std::lock_guard lock(mutex_);
  if (held_.size() >= most_held) start_all(done);
  if (!command.device && (launch.schedule == nullptr || !*launch.schedule)) {
    const std::lock_guard engine_lock(engine_.mutex());
    if (const BoundLaunch bound(launch); Job::may_wait(bound)) {
      command.fence.add(held_.emplace_back(bound, command).ticket());
      return true;
    }
  }
  start_all(done);
  return false;
}

void Pairing::release() {
  Jobs done;
  const std::lock_guard lock(mutex_);
  start_all(done);
}

void Pairing::release(std::span<const Claim> claims) {
  Jobs done;
  const std::lock_guard lock(mutex_);
  if (std::ranges::any_of(held_, [&](const Job &job) {
        return std::ranges::any_of(claims,
                                   [&](const Claim &claim) { return job.conflicts(claim); });
      }))
    start_all(done);
}

void Pairing::start_all(Jobs &done) {
  for (auto job = held_.begin(); job != held_.end(); ++job) {
    const auto next = std::next(job);
    if (Fence fence; next != held_.end() && start_fused(*job, *next, fence)) {
      job->ticket()->resolve(fence);
      (++job)->ticket()->resolve(fence);
      continue;
    }
    std::unique_lock lock(engine_.mutex());
    job->ticket()->resolve(engine_.jobs().run_in_turn(*job, lock));
  }
  done.splice(done.end(), held_);
}

bool Pairing::start_fused(const Job &first, const Job &second, Fence &fence) try {
  if (first.conflicts(second) || exiting()) return false;
  Device &device = first.bound().kernel().program().first_device();
  const Batch batch{
      {&first, &second},
      engine_.fusions().find(first.bound().kernel(), second.bound().kernel(), device, true),
      even_mix(first, second)};
  const std::lock_guard lock(engine_.mutex());
  if (!batch.fused || !batch.fused->refusal(first.bound(), second.bound(), device).empty() ||
      !fit_beside_others(std::array{&first.bound(), &second.bound()}, device))
    return false;

  const auto for_each_touch = [&](const auto &visit) {
    for (const Job *job : batch.jobs)
      for (std::size_t s = 0; s < job->touches().size(); ++s)
        visit(*job->bound().storages()[s], job->touches()[s]);
  };
  const std::array buffers{first.bound().allocate(device, {}), second.bound().allocate(device, {})};
  for_each_touch([&](Storage &storage, const plan::Touch &touch) {
    storage.await_others(device);
    storage.supply(device, touch.need);
  });
  const Sequence sequence = batch.enqueue(device, buffers, {});
  for_each_touch([&](Storage &storage, const plan::Touch &touch) {
    storage.habit.note_launch(device.index());
    storage.used(device, sequence, !touch.own.empty());
    storage.written(storage.memory(device), touch.own);
  });
  fence.add(device, sequence);
  for (const Job *job : batch.jobs) job->record(device, true);
  return true;
} catch (const Error &) {
  // Nothing has run, and the launches by themselves will show whether the fault is theirs.
  return false;
}

} // namespace clcl::exec
