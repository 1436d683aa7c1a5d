#pragma once

#include "exec/output/recorder.hpp"

#include <algorithm>
#include <atomic>

namespace clcl::exec {

class Device;
class Fence;
class Lane;

/// Counts the commands of one lane from 1.
using Sequence = std::uint64_t;

/// The end of one command, and so of all earlier ones on its lane.
struct Completion {
  Lane *lane = nullptr; ///< Null if there is nothing to wait for.
  Sequence sequence = 0;
};

/// When a finished command ran. Asking the driver costs as much as a launch, so that waits until
/// the time is used. It must not outlive the device.
class Timer {
public:
  Timer(Device &device, std::shared_ptr<_cl_event> event, Time enqueued)
      : device_(&device), event_(std::move(event)), enqueued_(enqueued) {}
  operator Interval() const;
  /// When the driver compiled the kernel for this launch, as PoCL does for each new group size.
  /// Empty if it did not.
  Interval compiling() const;

private:
  Device *device_;
  std::shared_ptr<_cl_event> event_;
  Time enqueued_;
  mutable std::optional<Interval> known_;
};

using TimeListener = std::function<void(const Timer &)>;

/// Keeps the times of one of the program's commands, which may never ask for them.
class Timekeeper {
public:
  virtual ~Timekeeper() = default;
  /// A part of the command ran on a device. It is told before the command counts as complete.
  virtual void ran_on_device(const Timer &timer) = 0;
  /// When the command was being issued.
  virtual void ran_on_host(Interval interval) = 0;
};

/// What to do about a command besides running it.
struct Watch {
  /// Make it cheap to wait for this command without waiting for later ones.
  bool event = false;
  std::shared_ptr<Timekeeper> timekeeper = {};
  /// Called with the time that the command ran, by whichever thread notices its end.
  TimeListener on_time = {};
  /// Called by the thread that notices the command's end, before any other learns of it.
  std::function<void()> on_end = {};
  /// Kept alive until the command has finished, and for good if a remote device was lost during
  /// the call.
  std::shared_ptr<void> keep = {};
  /// If it takes long enough for other commands to gain by going round it, the part of the device
  /// that it fills.
  double load = 0;
  /// It belongs with the command before it, so nobody will wait for that one alone.
  bool continues = false;
  /// The enqueue call waits for it to begin, and so for the commands before it.
  bool blocking = false;
  /// The enqueue call waits for the command's end. A blocking write may return earlier.
  bool complete = false;

  bool timed() const { return timekeeper || on_time; }
  /// Adds `listener` to `on_time`.
  void also_tell(TimeListener listener);
};

extern Mutex queue_mutex, marker_mutex;

/// The two mutexes that all lanes of a device share.
class LaneMutexes {
public:
  /// Held while a lane enqueues, which includes setting a kernel's arguments.
  Mutex &queues() KNOWN_AS(queue_mutex) { return queues_; }
  /// Guards the lanes' markers. It may be taken while `queues()` is held.
  Mutex &markers() KNOWN_AS(marker_mutex) { return markers_; }

private:
  Mutex queues_, markers_;
};

/// Commands of one device that run in order. Thread-safe.
///
/// A queue with profiling adds 7 us to each transfer and event on an NVIDIA GPU. A GPU's lane thus
/// has a second queue for the commands that are timed, and keeps the two in one order.
class Lane {
public:
  /// With `all_events`, each command gets an event, as if its `Watch` asked for one.
  Lane(Device &device, LaneMutexes &mutexes, bool all_events = false)
      : device_(device), mutexes_(mutexes), all_events_(all_events) {}
  ~Lane();

  Device &device() const { return device_; }

  /// Calls `enqueue(queue, event)`, which returns a status, while no other thread enqueues on the
  /// device. Throws if it fails, or if the device has. Unless it was blocking, the command has then
  /// done nothing.
  template <class Enqueue>
  Completion submit(std::string_view what, Watch &&watch, Enqueue enqueue) ENGINE_UNLOCKED {
    const Lock lock(mutexes_.queues());
    Submission submission = begin(watch);
    const cl_int status =
        enqueue(submission.queue, watch.event || watch.timed() ? &submission.event : nullptr);
    return end(what, status, submission, watch);
  }
  /// Has later commands start after `fence`, whose lanes belong to the same device.
  void follow(const Fence &fence);
  void follow(Completion completion) {
    if (completion.lane != this && completion.lane != nullptr)
      join(*completion.lane, completion.sequence);
  }
  /// Makes it cheap to wait for the commands so far without waiting for later ones.
  void mark();
  /// Uses only the queue with profiling from now on, for a program that times most commands.
  void time_all() { times_all_ = true; }

  Completion last() { return {this, issued_}; }
  void flush();
  /// Whether the command has finished. If not, it is flushed, so that polling alone sees it end.
  bool poll(Sequence sequence);
  /// Waits until the command has finished, and does not throw if it failed.
  void wait_ignoring_errors(Sequence sequence) ENGINE_UNLOCKED;
  /// Keeps `object` alive until the commands so far have finished, if need be by waiting.
  void keep_until_idle(const std::shared_ptr<void> &object);

  /// Whether the command is not known to have finished.
  bool busy(Sequence sequence) const { return sequence > completed_; }
  bool busy() const { return busy(issued_); }
  /// Whether the command is known to have done its work.
  bool reached(Sequence sequence) const { return sequence <= sound_; }
  /// The load of a lengthy command that may still be running, or else 0.
  double load() const { return busy(lengthy_) ? load_.load() : 0; }
  /// Whether waiting for the command means waiting for a lengthy one that may still be running.
  bool held_up(Sequence sequence) const { return sequence >= lengthy_ && busy(lengthy_); }

private:
  using Event = std::shared_ptr<_cl_event>;
  struct Submission {
    cl_command_queue queue = nullptr;
    cl_event event = nullptr;
    Time enqueued = 0;
    bool timed_by_host = false;
  };
  /// A command about whose end something has to be done or can be asked.
  struct Marker {
    Sequence sequence;
    Event event = {};
    Time enqueued = 0;
    Watch watch = {};
    Completion followed = {}; ///< On another lane. It has finished once this command has.
  };

  void join(Lane &other, Sequence sequence);
  Submission begin(Watch &watch) REQUIRES(queue_mutex);
  Completion end(std::string_view what, cl_int status, Submission &submission, Watch &watch)
      REQUIRES(queue_mutex);
  void switch_to(bool timed) REQUIRES(queue_mutex);
  /// An event that completes with the command or a later one, which is enqueued if need be.
  std::pair<Event, Sequence> require_event(Sequence sequence) REQUIRES(queue_mutex);
  void enqueue_barrier(cl_command_queue queue, cl_event event) const;
  void flush_queue() REQUIRES(queue_mutex);
  void finish_queue() REQUIRES(queue_mutex);
  void remember(Marker marker) REQUIRES(queue_mutex);

  /// The first event at or after the command, with its number. Null if there is none.
  std::pair<Event, Sequence> event_at(Sequence sequence);
  /// Waits for the first event at or after the command, and returns false if there is none.
  bool wait_for_event(Sequence sequence);
  /// Notes that the commands up to `sequence` have finished, and a wait for them gave `status`.
  void finished(Sequence sequence, cl_int status);
  void retire(Sequence sequence) REQUIRES(marker_mutex);
  /// Retires the commands that their events show to be complete.
  void retire_finished() REQUIRES(marker_mutex);

  Device &device_;
  LaneMutexes &mutexes_;
  const bool all_events_;
  std::atomic<Sequence> issued_ = 0;
  std::atomic<Sequence> flushed_ = 0;
  std::atomic<Sequence> completed_ = 0;
  std::atomic<Sequence> sound_ = 0;     ///< The last that completed before the device failed.
  std::atomic<Sequence> finishing_ = 0; ///< The last that a thread's `clFinish` is waiting for.
  std::atomic<Sequence> lengthy_ = 0;
  std::atomic<double> load_ = 0;
  std::atomic<bool> times_all_ = false;

  std::array<Owned<cl_command_queue>, 2>
      queues_ GUARDED_BY(queue_mutex); ///< Without and with profiling.
  cl_command_queue current_ GUARDED_BY(queue_mutex) = nullptr;
  std::vector<Completion> followed_ GUARDED_BY(queue_mutex); ///< The latest on each other lane.
  std::deque<Marker> markers_ GUARDED_BY(marker_mutex);
};

/// The commands that devices have to finish before something is complete.
class Fence {
public:
  Fence() = default;
  Fence(Completion completion) : first_(completion) {}

  void add(Completion completion) {
    if (completion.lane == nullptr) return;
    if (first_.lane != nullptr && first_.lane != completion.lane) return add_other(completion);
    first_ = {completion.lane, std::max(first_.sequence, completion.sequence)};
  }
  void add(const Fence &other) {
    add(other.first_);
    for (const Completion &completion : other.others_) add(completion);
  }

  /// Calls `visit(lane, sequence)` with the last command on each lane.
  template <class Visit> void for_each(Visit visit) const UNCHECKED {
    if (first_.lane != nullptr) visit(*first_.lane, first_.sequence);
    for (const Completion &other : others_) visit(*other.lane, other.sequence);
  }

  /// Whether all are known to have done their work, without asking a driver.
  bool reached() const;
  /// Whether waiting may leave the thread idle. It never does with a driver that runs inline.
  bool blocks() const;
  /// Whether a wait includes one for a lengthy command.
  bool held_up() const;
  void flush() const;
  bool poll() const;
  void wait_ignoring_errors() const ENGINE_UNLOCKED;
  /// Throws if one of the commands may have failed, or came after one that did.
  void wait() const ENGINE_UNLOCKED;
  /// Waits as `wait` does, and releases `lock` meanwhile.
  void wait(Lock &lock) const ENGINE_LOCKED;

private:
  void add_other(Completion completion);

  Completion first_; ///< Most fences have one lane, and so allocate nothing.
  std::vector<Completion> others_;
};

} // namespace clcl::exec
