#pragma once

#include "exec/engine.hpp"
#include "exec/memory/habit.hpp"
#include "plan/directory.hpp"

#include <map>

namespace clcl::exec {

using plan::MemoryId;

/// A driver's buffer as a kernel argument or as one end of a transfer.
struct DeviceBuffer {
  cl_mem buffer = nullptr;
  /// The byte of the storage at which `buffer` starts. It is negative where the buffer had to be
  /// widened to align it.
  std::int64_t origin = 0;
  /// Unique in the process, unlike the handle, which a driver may hand out again.
  std::uint64_t serial = 0;
  /// Set for a sub-buffer, which its storage may stop keeping before the launch is enqueued.
  std::shared_ptr<void> owner = {};

  Stripes locate(Stripes stripes) const {
    stripes.offset -= origin;
    return stripes;
  }
};

/// Bytes that a command needs cannot be had, so trying another device would not help.
class DataError : public Error {
public:
  using Error::Error;
};

/// The bytes behind a buffer, its sub-buffers or an image: a copy on the host and one on each
/// device, all allocated when first used. Everything but `size` needs the engine's mutex.
class Storage {
public:
  /// `external`, if given, is the host copy, and has the initial contents.
  Storage(std::shared_ptr<Engine> engine, std::uint64_t size, void *external = nullptr);
  ~Storage();
  Storage(const Storage &) = delete;
  Storage &operator=(const Storage &) = delete;

  Engine &engine() const { return *engine_; }
  const std::shared_ptr<Engine> &shared_engine() const { return engine_; }
  std::uint64_t size() const { return size_; }
  const plan::Directory &directory() const { return directory_; }
  /// Changes whenever the contents do.
  std::uint64_t version() const { return version_ + (anchor_ ? anchor_->last_follower() : 0); }

  /// The memory that the device's kernels use: its own, or the host's.
  MemoryId memory(const Device &device) const {
    return device.in_place() && shared_ ? MemoryId::Host : plan::memory_of(device.index());
  }
  /// Gives every device its own copy from now on unless the host's is aligned to `alignment`.
  void require_alignment(std::uint64_t alignment);
  /// Whether that would change nothing.
  bool aligned(std::uint64_t alignment) const;

  /// The host copy, which is allocated if need be.
  std::byte *allocated_host();
  /// The host copy, once no kernel is working on it. Throws if one has spoiled it.
  std::byte *host();
  /// Asks for a host copy that a GPU reaches at full speed. Call it before any other use.
  void prefer_pinned() { pinned_ = true; }
  /// For an external host copy that may be freed, or of which parts may not exist. Call it first.
  void never_pin();
  /// Whether transfers between the host copy and the device need no staging, or soon will not.
  bool direct(const Device &device) const;

  /// The bytes that the device has allocated; none until its `Residency` has admitted the storage.
  Range window(const Device &device) const { return copies_[device.index()].window; }
  bool addressable(const Device &device, Range range) const {
    return window(device).begin <= range.begin && range.end <= window(device).end;
  }
  const DeviceBuffer &buffer(const Device &device) const { return copies_[device.index()].buffer; }
  // For `Residency`.
  void allocate(Device &device, Range window);
  /// Frees the device's copy, after saving what only it holds.
  void evict(Device &device);
  /// The same, but keeps the allocation for a window that starts at `begin`, and which may pass the
  /// end of the storage. The device must have a memory of its own.
  void slide(Device &device, std::uint64_t begin);
  std::uint64_t &last_admitted(const Device &device) {
    return copies_[device.index()].last_admitted;
  }

  /// A driver's sub-buffer for `range`, for kernels that cannot take an origin.
  DeviceBuffer view(Device &device, Range range);
  /// Waits for kernels of other devices that work in the same memory as `device`.
  void await_others(const Device &device);
  /// The device's copy is in use until that command has finished.
  void used(const Device &device, Sequence sequence, bool writes = true) {
    Copy &copy = copies_[device.index()];
    copy.last_use = std::max(copy.last_use, sequence);
    if (writes) copy.last_write = copy.last_use;
    if (!anchored_on(device)) stray();
  }
  /// The last command of the device that a new use of its copy has to wait for.
  Sequence pending(const Device &device, bool writes) const {
    const Copy &copy = copies_[device.index()];
    return std::max(writes ? copy.last_use : copy.last_write,
                    anchored_on(device) ? anchor_->last_follower() : 0);
  }
  /// Whether the two are one, or lie over the same memory of the program's.
  bool aliases(const Storage &other) const;
  /// Ends all use of an external host copy, which the program may then free.
  void return_host_copy();

  /// Notes that a kernel may store the address of the device's copy, which is allocated. A storage
  /// is anchored on one device at most, and a firm anchor stays.
  void anchor(const Device &device, Anchoring anchoring);
  std::optional<Anchoring> anchoring(const Device &device) const {
    return anchored_on(device) ? std::optional(anchoring_) : std::nullopt;
  }
  /// Whether it is anchored, and `Anchors::recall` would have to look at it.
  bool strayed() const { return strayed_; }
  /// For `Anchors`: makes the anchor's device the only holder of the bytes that it has allocated.
  /// Returns false if it is still a stray, since a loose anchor leaves alone what is on loan.
  bool return_to_anchor();

  /// Brings `region` up to date on the host. Throws `DataError` if no memory can give it.
  void gather(const Region &region);
  /// Brings `region` up to date in the device's memory.
  void supply(Device &device, const Region &region);

  /// Plain transfers that leave the directory alone, and begin after the command `after`. Once
  /// `host` has been called, they need no mutex.
  Sequence upload(Device &device, const Stripes &where, Source from, Sequence after);
  void download(Device &device, const Stripes &where, Target to, Sequence after);
  Sequence upload(Device &device, const Region &region, Sequence after);
  void download(Device &device, const Region &region, Sequence after);
  /// The same after whatever they must wait for, while no other command uses the storage.
  Sequence upload(Device &device, const Region &region);
  void download(Device &device, const Region &region);

  void copied(MemoryId memory, const Region &region);
  void discard(MemoryId memory, const Region &region);
  /// No memory holds `region` any more, so using it is an error until it has been overwritten.
  void lose(const Region &region);
  void written(MemoryId memory, const Region &region);
  /// The same where `memory` may well own the range already.
  void written(MemoryId memory, Range range);

  Habit habit;
  /// The bytes of the host copy that the program may be writing through a pointer. A loan ends with
  /// an unmap or with the storage's next launch.
  Region on_loan;

private:
  struct Copy {
    Owned<cl_mem> owner;
    DeviceBuffer buffer;
    /// After `owner`, so that they are released before it.
    std::map<std::pair<std::uint64_t, std::uint64_t>, DeviceBuffer> views;
    Sequence last_use = 0;
    Sequence last_write = 0;
    Range window;
    std::uint64_t last_admitted = 0;
    // Guarded by `pin_mutex_`.
    std::array<std::uint64_t, 2> moved{};     ///< Bytes from and to the host copy.
    std::optional<std::shared_ptr<void>> pin; ///< Set once it has been tried.
  };

  bool anchored_on(const Device &device) const {
    return anchor_ != nullptr && &anchor_->device() == &device;
  }
  /// Tells the anchor, if there is one, that its device may no longer be the only holder.
  void stray();
  void stray_to(MemoryId other);
  void drop_anchor();
  void await_in_place(Device &device);
  void vacate(Device &device);
  /// Pins the host copy once it has been through the link in full and is about to go again.
  void note_transfer(const Device &device, bool down, std::uint64_t bytes);

  std::shared_ptr<Engine> engine_;
  std::uint64_t size_;
  plan::Directory directory_;
  std::uint64_t version_ = 1;
  bool external_;
  bool shared_ = true;
  bool pinned_ = false;
  Anchors *anchor_ = nullptr;
  Anchoring anchoring_ = Anchoring::Loose;
  bool strayed_ = false;
  std::shared_ptr<std::byte> host_;
  std::vector<Copy> copies_; ///< After `host_`, which they may pin.
  mutable std::mutex pin_mutex_;
};

/// A command's use of any bytes of a storage.
struct Claim {
  Storage *storage;
  bool writes;
};

/// A new number for `DeviceBuffer::serial`.
std::uint64_t next_serial();

} // namespace clcl::exec
