// The half of `JobQueue` that takes jobs, and keeps other commands out of their way.
#include "exec/jobs/job_entry.hpp"
#include "exec/launch/automatic.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// Past this many jobs, a launch runs on its caller's thread.
constexpr std::size_t most_jobs = 256;
constexpr unsigned launches_expected_in_company = 3;
/// Between dependent jobs a device idles, so a long chain has to return to the device's own queue.
constexpr unsigned longest_chain = 4;

std::vector<Claim> claims_of(const BoundLaunch &launch) {
  std::vector<Claim> claims;
  for (const plan::Binding &binding : launch.bindings())
    claims.push_back(
        {launch.storages()[binding.storage], launch.kernel().use(binding.parameter).writes});
  return claims;
}

} // namespace

JobQueue::JobQueue(Engine &engine)
    : engine_(engine), overlaps_(engine.size() > 1 || engine.device(0).side_queues() != 0) {
  if (engine.settings().fuse == Fuse::Always && !engine.settings().schedule)
    pairing_.emplace(engine);
}

JobQueue::~JobQueue() = default;

JobQueue::Lock JobQueue::locked() const {
  require_usable(engine_.birthplace());
  Lock lock(engine_.mutex(), std::defer_lock);
  lock_eagerly(lock);
  return lock;
}

bool JobQueue::empty() const { return entries_.empty() && transfers_.empty(); }

bool JobQueue::takes_jobs() const {
  return !pairing_ && draining_ == 0 && entries_.size() < most_jobs;
}

void JobQueue::outlast(std::span<const std::shared_ptr<Ticket>> pending, Lock &lock) {
  if (lock) lock.unlock();
  for (const auto &ticket : pending) ticket->wait();
  lock_eagerly(lock);
}

std::vector<std::shared_ptr<Ticket>> JobQueue::tickets(std::span<const Claim> claims,
                                                       Among among) const {
  std::vector<std::shared_ptr<Ticket>> found;
  for (const auto &transfer : transfers_)
    if (claims.empty() || std::ranges::any_of(claims, [&](const Claim &claim) {
          return (claim.writes || transfer.first.writes) &&
                 claim.storage->aliases(*transfer.first.storage);
        }))
      found.push_back(transfer.second);
  if (among == Among::Transfers) return found;
  for (const Entry &entry : entries_)
    if (claims.empty() ||
        std::ranges::any_of(claims, [&](const Claim &claim) { return entry.job.conflicts(claim); }))
      found.push_back(entry.job.ticket());
  return found;
}

void JobQueue::await(std::span<const Claim> claims, Lock &lock, Among among) {
  // If new jobs have come in meanwhile, no more are taken, so that they cannot starve the caller.
  for (unsigned again = 0;; again = 1) {
    const auto pending = tickets(claims, among);
    if (pending.empty()) return;
    draining_ += again;
    help(pending, lock);
    outlast(pending, lock);
    draining_ -= again;
  }
}

void JobQueue::report_failure() {
  while (!failed_.empty()) {
    const std::shared_ptr<Ticket> ticket = std::move(failed_.front());
    failed_.erase(failed_.begin());
    ticket->report();
  }
}

JobQueue::Lock JobQueue::enter(std::span<const Claim> claims, bool blocks) {
  Lock lock = enter_quietly(claims, blocks);
  report_failure();
  return lock;
}

JobQueue::Lock JobQueue::enter_quietly(std::span<const Claim> claims, bool blocks) {
  if (pairing_) pairing_->release(claims);
  Lock lock = locked();
  await(claims, lock);
  // Other threads can go on while this one waits for a long kernel.
  for (std::size_t i = 0; blocks && i < engine_.size(); ++i) {
    Device &device = engine_.device(i);
    const Sequence last = claims[0].storage->pending(device, claims[0].writes);
    if (!device.held_up(last)) continue;
    lock.unlock();
    device.outlast(last);
    lock_eagerly(lock);
    await(claims, lock);
  }
  return lock;
}

void JobQueue::step_aside(const Claim &claim, Lock &lock, const std::function<void()> &work) {
  // Whoever is waiting for quiet must get it.
  if (draining_ != 0 || pairing_) return work();
  const auto transfer = transfers_.emplace(transfers_.end(), claim, std::make_shared<Ticket>());
  lock.unlock();
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  lock_eagerly(lock);
  transfer->second->resolve({});
  transfers_.erase(transfer);
  if (failure) std::rethrow_exception(failure);
}

void JobQueue::help(std::span<const std::shared_ptr<Ticket>> wanted) {
  if (pairing_ || std::ranges::all_of(wanted, &Ticket::resolved)) return;
  Lock lock = locked();
  help(wanted, lock);
}

void JobQueue::release() {
  if (pairing_) pairing_->release();
}

void JobQueue::finish() {
  release();
  Lock lock = locked();
  outlast(tickets({}), lock);
  report_failure();
}

bool JobQueue::hold(const Launch &launch, Command &command) {
  require_usable(engine_.birthplace());
  return pairing_ && pairing_->hold(launch, command);
}

JobQueue::Lock JobQueue::enter(const Launch &launch) {
  Lock lock(engine_.mutex(), std::try_to_lock);
  if (!lock) {
    lock_eagerly(lock);
    crowded_ = launches_expected_in_company;
  }
  // Binding the launch moves such a storage out of the host's memory.
  for (std::size_t i = 0; !empty() && i < launch.arguments.size(); ++i)
    if (Storage *storage = launch.arguments[i].storage.get();
        storage != nullptr && !storage->aligned(launch.kernel->use(i).alignment))
      await(std::array{Claim{storage, true}}, lock);
  report_failure();
  return lock;
}

bool JobQueue::has_company(const BoundLaunch &launch) const {
  if (!empty() || crowded_ != 0) return true;
  bool occupied = false;
  for (std::size_t i = 0; i < engine_.size(); ++i) {
    const Device &device = engine_.device(i);
    if (!device.occupied()) continue;
    occupied = true;
    for (const plan::Binding &binding : launch.bindings())
      if (device.held_up(launch.storages()[binding.storage]->pending(
              device, launch.kernel().use(binding.parameter).writes)))
        return false;
  }
  return occupied;
}

bool JobQueue::congested() const {
  return !transfers_.empty() || std::ranges::any_of(entries_, [](const Entry &entry) {
    return entry.started() && entry.candidate.demands[entry.device].uploads;
  });
}

bool JobQueue::suits(const BoundLaunch &launch) const {
  if (!overlaps_ || !takes_jobs() || !has_company(launch) || !Job::may_wait(launch)) return false;
  const Automatic judge(launch, launch.kernel().program().first_device());
  // Behind a launch that fills the device, only transfers could overlap.
  const bool in_turn = empty() && crowded_ == 0 && foreground_load_ >= 1;
  return judge.lacks_data(congested()) || (!in_turn && judge.lengthy());
}

bool JobQueue::needs_quiet(const BoundLaunch &launch) const {
  const auto on_stray = [](const auto &transfer) { return transfer.first.storage->strayed(); };
  if (launch.uses_addresses() && (!entries_.empty() || std::ranges::any_of(transfers_, on_stray)))
    return true;
  return !std::ranges::all_of(engine_.ranking(), [&](std::size_t i) {
    return fit_beside_others(std::array{&launch}, engine_.device(i));
  });
}

bool JobQueue::take(const BoundLaunch &launch, bool may_be_job, Command &command, Lock &lock) {
  const auto wanted = [&] {
    if (!command.device) return suits(launch);
    return engine_.size() > 1 && takes_jobs() && Job::may_wait(launch, command.device);
  };
  while (may_be_job && wanted()) {
    await(claims_of(launch), lock, Among::Transfers);
    // That wait may have let another thread's launch store an address.
    if (launch.uses_addresses()) break;
    const auto blockers = admit(launch, command);
    if (blockers.empty()) return true;
    if (command.may_decline) return command.declined = true;
    outlast(blockers, lock);
    report_failure();
  }
  if (empty()) return false;

  for (;;) {
    std::vector<Claim> claims = claims_of(launch);
    const bool alone = needs_quiet(launch);
    if (!alone && claims.empty()) return false;
    if (alone) claims.clear();
    if (tickets(claims).empty()) return false;
    if (command.may_decline) return command.declined = true;
    await(claims, lock);
    report_failure();
  }
}

std::vector<std::shared_ptr<Ticket>> JobQueue::admit(const BoundLaunch &launch, Command &command) {
  Entries fresh;
  Entry &entry = fresh.emplace_back(launch, command);
  std::vector<std::shared_ptr<Ticket>> blockers;
  for (const Entry &earlier : entries_) {
    if (!earlier.job.conflicts(entry.job)) continue;
    entry.blockers.push_back(&earlier.job);
    blockers.push_back(earlier.job.ticket());
    entry.depth = std::max(entry.depth, earlier.depth + 1);
  }
  if (entry.depth >= longest_chain) return blockers;

  if (blockers.size() < entries_.size() + transfers_.size())
    crowded_ = launches_expected_in_company;
  else if (crowded_ != 0)
    --crowded_;
  command.fence.add(entry.job.ticket());
  entries_.splice(entries_.end(), fresh);
  dispatch();
  return {};
}

Fence JobQueue::run_in_turn(const Job &job, Lock &lock) {
  Command command = job.command();
  try {
    run_now(job.launch(), command, lock);
  } catch (const std::exception &) {
    if (!lock) lock_eagerly(lock);
    job.bound().lose_results();
    job.ticket()->fail(current_error());
    failed_.push_back(job.ticket());
  }
  if (!lock) lock_eagerly(lock);
  return command.fence;
}

} // namespace clcl::exec
