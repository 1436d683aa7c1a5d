#include "exec/jobs/launch_operation.hpp"

#include "exec/launch/tables.hpp"

#include <algorithm>

namespace clcl::exec {

const BoundLaunch &LaunchOperation::bound() {
  if (bound_) return *bound_;
  const BoundLaunch &launch = *(bound_ = std::make_unique<BoundLaunch>(launch_));
  if (!routine_) launch.kernel().count_launch();
  coarse_ = routine_ || !launch.kernel().metadata().rewritten ||
            (launch.at_home() && jobs_.empty() && !jobs_.pairs());
  chained_ = queue_ && !jobs_.pairs() && Loops::continues_chain(launch);
  return launch;
}

void LaunchOperation::add_claims(std::vector<Claim> &claims) {
  const BoundLaunch &launch = bound();
  launch.add_claims(claims, coarse_);
  if (chained_) claims.push_back({Claim::Queues, {*queue_, *queue_ + 1ULL}, true});
}

bool LaunchOperation::uses_host_memory() const {
  return std::ranges::any_of(launch_.arguments, [](const Argument &argument) {
    return argument.storage && argument.storage->external() != nullptr;
  });
}

bool LaunchOperation::is_brief() const {
  const double seconds = launch_.kernel->learning().latest_seconds;
  return queue_ && seconds != 0 && seconds < plan::tuning.least_seconds_to_balance;
}

bool LaunchOperation::finds_routine(const Placement &placement) {
  if (!jobs_.pairs() && (!bound_ || coarse_) && loops_.lets_pass(*launch_.kernel))
    routine_ = RoutineLaunch::of(launch_, placement);
  return routine_.has_value();
}

bool LaunchOperation::becomes_job(const Placement &placement) {
  return (jobs_.pairs() || !Loops::concerns(bound(), placement) ||
          !(chained_ || loops_.places(bound()))) &&
         jobs_.wants(bound(), placement);
}

bool LaunchOperation::defers(const Placement &placement, bool blocked) {
  if (deferred_) return *deferred_;
  if (!blocked && finds_routine(placement)) return false;
  const BoundLaunch &launch = bound();
  if (!blocked || jobs_.pairs()) is_job_ = becomes_job(placement);
  if (is_job_) {
    deferred_ = true;
  } else if (placement.blocking) {
    // Behind other commands, it may yet become a job.
    deferred_ = blocked && !placement.device &&
                (placement.job_devices != 0 || !launch.schedule()) &&
                Job::may_wait(launch, placement.job_devices);
  } else if (blocked && launch.memories().run_inline() && launch.kernel().metadata().rewritten &&
             !Automatic(launch, launch.kernel().program().first_device()).lengthy()) {
    // Such drivers would keep the caller too, and deferring a brief launch doubles its cost.
    deferred_ = false;
  } else {
    // The call should return the error of a launch that is likely to be refused.
    deferred_ = launch.kernel().metadata().addresses != metadata::AddressUse::Stores &&
                (blocked || (Loops::concerns(launch, placement) && loops_.ends_phase()) ||
                 !look_up_tables(*bound_, placement, nullptr) ||
                 !(launcher_ = std::make_unique<Launcher>(launch, placement, loops_, coarse_))
                      ->is_quick()) &&
                launch.within_limits(placement.device ? launch.memories().device(*placement.device)
                                                      : launch.kernel().program().first_device());
  }
  return *deferred_;
}

std::unique_ptr<Operation> LaunchOperation::detach() {
  static const plan::Schedule &automatic = *new plan::Schedule;
  bound();
  auto copy = std::make_unique<Launch>(launch_);
  // Only a launch under `auto` or under the settings' schedule is deferred.
  if (copy->schedule != nullptr) copy->schedule = &automatic;
  auto own = std::make_unique<LaunchOperation>(*copy, queue_, jobs_, loops_);
  own->bound_ = std::make_unique<BoundLaunch>(*copy);
  own->owned_ = std::move(copy);
  own->coarse_ = coarse_;
  own->chained_ = chained_;
  own->is_job_ = is_job_;
  if (is_job_ && jobs_.pairs())
    jobs_.announce(*(own->job_ = std::make_unique<Job>(*own->bound_, *own)));
  return own;
}

bool LaunchOperation::may_start(Pending &command) try {
  if (!is_job_ && (jobs_.pairs() || !becomes_job(command.placement()))) return true;
  if (!job_) job_ = std::make_unique<Job>(bound(), *this);
  jobs_.add(*job_, command);
  return false;
} catch (const std::exception &) {
  // It will name the fault when it runs.
  if (!jobs_.pairs()) job_.reset();
  return true;
}

void LaunchOperation::run(Turn &turn) {
  if (owned_ && !job_) finds_routine(turn.placement);
  Memories &memories = Memories::of(launch_.kernel->members());
  if (!routine_) measure_due_link(memories, turn);
  const bool in_loop = !routine_ && Loops::concerns(bound(), turn.placement);
  if (!routine_) look_up_tables(*bound_, turn.placement, &turn);
  if (in_loop && (owned_ || turn.placement.blocking)) loops_.ends_phase();
  if (in_loop && loops_.enter(bound(), turn)) launcher_.reset();
  if (!in_loop && memories.recording != nullptr) memories.recording->add_other();
  memories.journal.note(launch_.kernel->key());
  memories.tenancy().note_busy();
  if (routine_ && routine_->run(turn)) {
    loops_.pass(*launch_.kernel);
    return loops_.leave(turn.fence);
  }
  const auto run_alone = [&](Device *preferred) ENGINE_LOCKED {
    const BoundLaunch &launch = bound();
    if (!launcher_) launcher_ = std::make_unique<Launcher>(launch, turn.placement, loops_, coarse_);
    if (preferred != nullptr) launcher_->prefer(*preferred);
    launcher_->run(turn);
  };
  job_ ? jobs_.run(*job_, turn, run_alone) : run_alone(nullptr);
  if (in_loop) loops_.leave(turn.fence);
}

} // namespace clcl::exec
