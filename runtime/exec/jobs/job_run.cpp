#include "exec/jobs/job_run.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

class Unlocked {
public:
  explicit Unlocked(std::unique_lock<std::mutex> &lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_eagerly(lock_); }
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;

private:
  std::unique_lock<std::mutex> &lock_;
};

} // namespace

void JobRun::upload() {
  Sequence after = 0;
  for (const Job *job : batch_.jobs) {
    buffers_.push_back(job->bound().allocate(device_, {}));
    for (std::size_t s = 0; s < job->touches().size(); ++s) {
      Storage &storage = *job->bound().storages()[s];
      Part part{&storage, &job->touches()[s]};
      const MemoryId memory = storage.memory(device_);
      part.missing = part.touch->need - storage.directory().valid(memory);
      for (const Part &earlier : parts_)
        if (earlier.storage == &storage) part.missing -= earlier.missing;
      storage.await_others(device_);
      storage.gather(part.missing);
      if (memory == MemoryId::Host) part.missing = {};
      const bool writes = !part.touch->own.empty();
      part.writes_back = writes && memory != MemoryId::Host && storage.habit.writes_back();
      if (!part.missing.empty() || part.writes_back) storage.host();
      after = std::max(after, storage.pending(device_, writes || !part.missing.empty()));
      storage.habit.note_launch(device_.index());
      job->note_moved(part.missing.size() + (part.writes_back ? part.touch->own.size() : 0));
      parts_.push_back(std::move(part));
    }
  }
  {
    const Unlocked unlocked(lock_);
    device_.wait(after);
    Sequence last = 0;
    for (const Part &part : parts_)
      last = std::max(last, part.storage->upload(device_, part.missing, 0));
    device_.wait(last);
  }
  for (const Part &part : parts_) part.storage->copied(part.storage->memory(device_), part.missing);
}

std::optional<Time> JobRun::compute() {
  const auto time = std::make_shared<Time>(0);
  bool started = false;
  if (!attempt([&] {
        const Sequence sequence = batch_.enqueue(
            device_, buffers_,
            {.on_done = [time](Interval run) { *time = run.duration(); }, .queue = queue_});
        started = true;
        queue_ != nullptr ? queue_->wait() : device_.wait(sequence);
      })) {
    for (const Part &part : parts_)
      if (started) part.storage->discard(part.storage->memory(device_), part.touch->own);
    return std::nullopt;
  }
  const bool returned = std::ranges::any_of(parts_, &Part::writes_back) && attempt([&] {
                          for (const Part &part : parts_)
                            if (part.writes_back)
                              part.storage->download(device_, part.touch->own, 0);
                        });
  for (const Part &part : parts_) {
    part.storage->written(part.storage->memory(device_), part.touch->own);
    if (part.writes_back && returned) part.storage->copied(MemoryId::Host, part.touch->own);
  }
  return *time;
}

bool JobRun::attempt(const std::function<void()> &step) try {
  const Unlocked unlocked(lock_);
  step();
  return true;
} catch (const std::exception &error) {
  warn(error.what());
  return false;
}

} // namespace clcl::exec
