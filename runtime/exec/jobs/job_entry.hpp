// What the two halves of `JobQueue` share.
#pragma once

#include "exec/jobs/job_queue.hpp"

namespace clcl::exec {

struct JobQueue::Entry {
  enum class State : std::uint8_t { Blocked, Waiting, Uploading, Computing, InTurn };

  Entry(const BoundLaunch &launch, const Command &command)
      : job(launch, command), pinned(command.device) {}
  bool started() const { return state > State::Waiting; }

  Job job;
  std::optional<std::size_t> pinned; ///< The device that its caller chose.
  State state = State::Blocked;
  std::vector<const Job *> blockers; ///< The earlier jobs that it conflicts with.
  unsigned depth = 0;                ///< The length of the chain of jobs that it came after.
  plan::Candidate candidate;
  Lesson lesson;
  std::size_t device = 0;
  Time start = 0;
  const Entry *leader = nullptr; ///< The job that it is fused with, if it is the second.
};

/// A thread that runs one batch at a time.
struct JobQueue::Slot {
  std::size_t device = 0;
  Batch batch; ///< Without jobs if the slot is free.
  /// Set by the thread that runs it.
  std::shared_ptr<std::atomic<bool>> taken;
  std::optional<SideQueue> queue;
  Worker worker;
};

} // namespace clcl::exec
