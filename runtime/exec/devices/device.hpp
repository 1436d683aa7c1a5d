#pragma once

#include "exec/output/recorder.hpp"

#include <array>
#include <atomic>

namespace clcl::exec {

/// Counts the commands of one device from 1. They finish in order.
using Sequence = std::uint64_t;

class SideQueue;

/// What to do about a command besides running it.
struct Watch {
  /// Make it cheap to wait for this command without waiting for later ones.
  bool event = false;
  /// Called with the time that the command ran, by whichever thread notices its end.
  std::function<void(Interval)> on_done = {};
  /// Kept alive until the command has finished, and for good if a remote device was lost during
  /// the call.
  std::shared_ptr<void> keep = {};
  /// It takes long enough for other commands to gain by going round it.
  bool lengthy = false;
  /// The enqueue call waits for it.
  bool blocking = false;
  /// Run it there instead. It then has no sequence, and nothing orders it with other commands.
  SideQueue *queue = nullptr;
};

class Device;

/// A further queue of a device, for one command at a time.
class SideQueue {
public:
  explicit SideQueue(Device &device);
  /// Waits for the command, and throws if it failed.
  void wait();

private:
  friend Device;
  Device &device_;
  Owned<cl_command_queue> queue_;
  Owned<cl_event> event_;
  Time enqueued_ = 0;
  Watch watch_;
};

/// One member device, with a context of its own and one in-order queue. Thread-safe.
class Device {
public:
  /// Unless `side_queues` says otherwise, only a GPU gets any.
  Device(std::size_t index, DeviceInfo info, bool allow_in_place,
         std::optional<unsigned> side_queues);
  ~Device();

  std::size_t index() const { return index_; }
  const DeviceInfo &info() const { return info_; }
  /// Such as "device 1 (NVIDIA H100)".
  std::string label() const;
  const cl_icd_dispatch &cl() const { return cl_; }
  cl_context context() const { return context_.get(); }
  /// Whether it is this host's processor, and so can work directly on host memory.
  bool shares_host() const { return shares_host_; }
  /// Whether it does.
  bool in_place() const { return in_place_; }
  /// How many `SideQueue`s are worth using at once.
  unsigned side_queues() const { return side_queues_; }

  /// Runs this device's pieces of a split launch. Some drivers run a command inside the enqueue
  /// call, so devices overlap only on threads of their own.
  Worker &runner(std::size_t number) { return runners_[number]; }
  static constexpr std::size_t most_runners = 3;
  /// Builds programs and does other work that no launch should queue behind.
  Worker &background() { return background_; }
  /// Waits for all of these threads.
  void drain();

  /// Calls `enqueue(queue, event)`, which returns a status, while no other thread uses the queue.
  /// Throws if it fails, or if the device has. Unless it was blocking, the command has then done
  /// nothing.
  template <class Enqueue> Sequence submit(std::string_view what, Watch watch, Enqueue enqueue) {
    const std::lock_guard lock(queue_mutex_);
    require_sound();
    if (watch.lengthy) mark_earlier();
    // Only its event tells of a command that failed on a server.
    watch.event = watch.event || info_.remote;
    cl_event event = nullptr;
    const bool side = watch.queue != nullptr;
    const bool timed_by_host = watch.on_done && lacks_timers_ && !side;
    if (timed_by_host) finish_queue();
    const Time enqueued = watch.on_done ? now() : 0;
    const cl_int status = enqueue(side ? watch.queue->queue_.get() : queue_.get(),
                                  side || watch.event || watch.on_done ? &event : nullptr);
    if (status != CL_SUCCESS) refuse(status, what, watch);
    if (side) {
      hand_over(event, enqueued, std::move(watch));
      return 0;
    }
    const Sequence sequence = ++issued_;
    if (watch.lengthy) lengthy_ = sequence;
    if (event != nullptr || watch.keep) remember(sequence, event, enqueued, std::move(watch));
    if (timed_by_host) finish_queue();
    return sequence;
  }

  Sequence issued() const { return issued_; }
  void flush();
  /// Whether the command has finished. It will, without any further call.
  bool poll(Sequence sequence);
  /// Throws if the command is spoiled.
  void wait(Sequence sequence);
  /// The same, whatever the outcome.
  void outlast(Sequence sequence);
  /// Notes that a blocking call has shown the command to be finished.
  void finished(Sequence sequence);
  bool busy(Sequence sequence) const { return sequence > completed_; }
  /// Whether it may have failed, or came after one that did.
  bool spoiled(Sequence sequence) const { return sequence >= first_spoiled_; }
  /// Whether it is known to have done its work.
  bool reached(Sequence sequence) const { return !busy(sequence) && !spoiled(sequence); }
  /// Whether a command has failed after it was taken. The device then takes no more, since its
  /// memory is unknown.
  bool failed() const { return failure_ != CL_SUCCESS; }
  void require_sound() const;
  /// Notes a command that the program was not kept waiting for, and so `settle` has to cover.
  void promise(Sequence sequence);
  /// Waits for those. It throws once if one is spoiled.
  void settle();
  /// Whether a lengthy command may still be running in the device's own queue.
  bool occupied() const { return busy(lengthy_); }
  /// Whether waiting for the command means waiting for that one.
  bool held_up(Sequence sequence) const { return sequence >= lengthy_ && occupied(); }
  /// Keeps `object` alive until the command has finished, if need be by waiting.
  void keep_until(Sequence sequence, const std::shared_ptr<void> &object);

private:
  friend SideQueue;
  struct Marker {
    Sequence sequence;
    Owned<cl_event> event;
    Time enqueued;
    Watch watch;
  };

  [[noreturn]] void fail(cl_int status, std::string_view what) const;
  [[noreturn]] void refuse(cl_int status, std::string_view what, const Watch &watch);
  void note_failure(cl_int status, Sequence first);
  void remember(Sequence sequence, cl_event event, Time enqueued, Watch watch);
  /// Lets others wait for the commands so far without waiting for the next.
  void mark_earlier();
  void hand_over(cl_event event, Time enqueued, Watch watch);
  std::pair<Owned<cl_event>, Sequence> event_at(Sequence sequence);
  void retire(Sequence sequence);
  /// Retires the commands that their events show to be complete. Needs the markers' mutex.
  void retire_finished();
  bool writes_host_memory();
  /// When a finished command ran, on the host's clock, which the device's is matched to by the
  /// moment that both saw the command queued. Without timers, that is from `enqueued` until now.
  Interval interval_of(cl_event event, Time enqueued);
  /// Waits for all commands so far. Needs the queue's mutex.
  void finish_queue();

  std::size_t index_;
  DeviceInfo info_;
  const cl_icd_dispatch &cl_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  bool shares_host_ = false;
  bool in_place_ = false;
  unsigned side_queues_;

  std::mutex queue_mutex_;
  std::atomic<Sequence> issued_ = 0;
  std::atomic<Sequence> completed_ = 0;
  std::atomic<Sequence> lengthy_ = 0;
  std::atomic<unsigned> side_commands_ = 0;
  std::atomic<cl_int> failure_ = CL_SUCCESS;
  std::atomic<Sequence> first_spoiled_ = UINT64_MAX;
  std::atomic<Sequence> promised_ = 0;
  /// Whether the driver made up the times of the last timed kernel. A timed command then runs
  /// alone, with the caller waiting, so that the host's clock can time it.
  std::atomic<bool> lacks_timers_ = false;
  std::mutex markers_mutex_;
  std::deque<Marker> markers_;

  std::array<Worker, most_runners> runners_;
  Worker background_;
};

} // namespace clcl::exec
