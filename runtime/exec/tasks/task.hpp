#pragma once

#include "exec/memory/storage.hpp"

namespace clcl::exec {

/// What a task does with one storage.
struct Operand {
  Storage *storage = nullptr;
  /// The hull of the bytes that it uses, and whether it may write any.
  Range range;
  bool writes = false;
  /// What it needs and owns. If null, it needs all of `range`, and owns it afterwards if it writes.
  const plan::Touch *touch = nullptr;
  /// Whether its results go to the host copy as soon as they are there.
  bool writes_back = false;

  static Operand of(Storage &storage, const plan::Touch &touch, bool writes_back = false);
};

/// Work for one lane: uploads, commands, and downloads. This is the one rule for all
/// kernels, copies and fills that devices run:
///
/// - Until `commit`, the directories describe the contents before the task.
/// - A task that is committed ahead, while its commands still run, can no longer be repeated. If
///   they fail, so does the device, and with it every wait for them and every use of their results.
/// - A task that fails before `commit` is `abandon`ed, and can run again elsewhere. Bytes that it
///   may have changed are dropped from its device's memory, and are lost if no other holds them.
///
/// Functions that take the lock may release it. The operands must be claimed and allocated, and
/// outlive the task.
class Task {
public:
  /// A task that `follows_addresses` may touch all storages that are anchored on the device.
  Task(Lane &lane, std::span<const Operand> operands, bool follows_addresses = false)
      : lane_(lane), operands_(operands), follows_addresses_(follows_addresses) {}

  Lane &lane() const { return lane_; }
  Device &device() const { return lane_.device(); }
  /// Puts its transfers on the device's lanes for them, where they overlap the lane's other tasks.
  void transfer_beside_lane() {
    uploads_ = &device().upload_lane();
    downloads_ = &device().download_lane();
  }
  /// Whether `supply` and `start` would neither wait for a device nor take long.
  bool starts_at_once() const;

  /// Brings the inputs to the device, except for what `present` has for each operand.
  void supply(Lock &lock, std::span<const Region> present = {}) ENGINE_LOCKED;
  /// Puts the lane behind the earlier uses of the operands and behind `after`, and calls
  /// `enqueue(enqueued)` without the mutex. That passes each command that it enqueues to
  /// `enqueued`. Unless it is the `last` call, the task is not sound until the next.
  template <class Enqueue>
  void start(Lock &lock, Fence after, Enqueue enqueue, bool last = true) ENGINE_LOCKED {
    add_earlier_uses(lock, after);
    const Unlocked unlocked(lock);
    lane_.follow(after);
    enqueue([this](Completion completion) { last_ = completion; });
    if (last) state_ = State::Enqueued;
  }
  /// Enqueues those downloads that need no wait and spoil nothing that another try would read.
  /// Returns whether that leaves none for `write_back`.
  bool start_write_back(Lock &lock) ENGINE_LOCKED;
  /// Waits for the commands and those downloads, and throws if they failed.
  void confirm(Lock &lock) ENGINE_LOCKED;
  /// Downloads the rest of what the operands write back. If it throws, `commit` is still right.
  void write_back(Lock &lock) ENGINE_LOCKED;

  /// Whether the device has taken any command, so that the bytes that it owns may have changed.
  bool started() const { return last_.lane != nullptr; }
  /// Whether the device has taken all of the commands, and none is known to have failed.
  bool sound() const { return state_ != State::Unsound; }
  Completion completion() const { return last_; }

  /// Makes the device's memory the holder of what the task owns.
  void commit() ENGINE_LOCKED;
  void abandon() ENGINE_LOCKED;

private:
  enum class State : std::uint8_t { Unsound, Enqueued, WrittenBack };

  void add_earlier_uses(Lock &lock, Fence &after) const ENGINE_LOCKED;
  void note_uses() const ENGINE_LOCKED;

  Lane &lane_;
  Lane *uploads_ = &lane_, *downloads_ = &lane_;
  std::span<const Operand> operands_;
  bool follows_addresses_;
  Completion last_;
  Fence returning_; ///< The downloads that `start_write_back` has enqueued.
  State state_ = State::Unsound;
  bool touched_host_ = false; ///< Whether a write-back has begun.
  std::size_t returned_ = 0;  ///< The operands before this one need no further download.
};

} // namespace clcl::exec
