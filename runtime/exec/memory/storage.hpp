#pragma once

#include "exec/memory/memories.hpp"
#include "exec/memory/usage_history.hpp"
#include "plan/directory.hpp"

#include <map>

namespace clcl::exec {

using plan::MemoryId;

/// A driver's buffer or image as a kernel argument or as one end of a transfer.
struct DeviceBuffer {
  DriverMemory buffer = {};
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
/// device, all allocated when first used. Its directory says what will be true when the commands
/// that the devices have taken are over.
///
/// A function that takes the lock may release it to wait or to move bytes, so the caller must have
/// claimed the bytes that it names.
class Storage {
public:
  /// `external`, if given, is the host copy, and has the initial contents.
  Storage(std::shared_ptr<Memories> memories, std::uint64_t size, void *external = nullptr);
  /// Takes the engine's mutex.
  ~Storage();
  Storage(const Storage &) = delete;
  Storage &operator=(const Storage &) = delete;

  /// Holds up the destructor, for a thread that does not own the storage and releases the mutex.
  class Hold {
  public:
    explicit Hold(Storage &storage) : storage_(storage) { ++storage.holds_; }
    ~Hold();
    Hold(const Hold &) = delete;
    Hold &operator=(const Hold &) = delete;

  private:
    Storage &storage_;
  };

  /// Bytes that are on their way to a memory. Commands that only read them may run side by side,
  /// and one brings them for all.
  class Arrival {
  public:
    Arrival(Storage &storage, MemoryId target, const Region &bytes);
    ~Arrival();
    Arrival(const Arrival &) = delete;
    Arrival &operator=(const Arrival &) = delete;

    const MemoryId memory;
    const Region &region;

  private:
    Storage &storage_;
  };
  bool awaits_arrivals() const ENGINE_LOCKED { return !arrivals_.empty(); }

  const std::shared_ptr<Memories> &memories() const { return memories_; }
  std::uint64_t size() const { return size_; }
  /// Has the devices hold it as this image, always whole and never in place. Call it first.
  void hold_as(std::shared_ptr<const Image> image) { image_ = std::move(image), shared_ = false; }
  /// The image that the devices hold the storage as, or null if they hold it as a buffer.
  const std::shared_ptr<const Image> &image() const { return image_; }
  /// A new storage of the same size and kind.
  std::shared_ptr<Storage> blank_twin() const;
  /// The storage's number, which is unique in the process.
  std::uint64_t serial() const { return serial_; }
  /// The program's memory that is the host copy, or null.
  const std::byte *external() const { return external_ ? host_.get() : nullptr; }
  const plan::Directory &directory() const ENGINE_LOCKED { return directory_; }
  /// The storage's state as the planner sees it.
  plan::StorageState state() const ENGINE_LOCKED;

  /// The memory that the device's kernels use: its own, or the host's.
  MemoryId memory(const Device &device) const {
    return device.in_place() && shared_ ? MemoryId::Host : plan::memory_of(device.index());
  }
  /// Gives every device its own copy from now on unless the host's is aligned to `alignment`.
  void require_alignment(Lock &lock, std::uint64_t alignment) ENGINE_LOCKED;
  /// Whether `require_alignment` would change nothing.
  bool aligned(std::uint64_t alignment) const;

  /// The host copy, which is allocated if need be. It `may_hold_anything` where nothing was
  /// written.
  std::byte *allocated_host(bool may_hold_anything = false) ENGINE_LOCKED;
  /// The uploads from the host copy, and the kernels in it besides those of `own`, that a new use
  /// of `range` has to wait for.
  Fence pending_in_place(Range range, bool writes, const Device *own = nullptr) const ENGINE_LOCKED;
  /// Waits for `pending_in_place`. Throws `DataError` if a command failed, whose results are lost.
  void await_in_place(Lock &lock, Range range, bool writes,
                      const Device *own = nullptr) ENGINE_LOCKED;
  /// The host copy, or null until it is allocated.
  const std::byte *host() const ENGINE_LOCKED { return host_.get(); }
  /// Asks for a host copy that a GPU reaches at full speed. Call it before any other use.
  void prefer_pinned() { pinned_ = true; }
  /// For an external host copy that may be freed, or of which parts may not exist. Call it first.
  void never_pin();
  /// Whether transfers between the host copy and the device need no staging, or soon will not.
  bool direct(const Device &device) const;
  /// Notes that the program has released the storage.
  void orphan() {
    if (!orphaned_.exchange(true)) memories_->orphaned_bytes += size_;
  }
  /// Ends all use of an external host copy, which the program may then free.
  void return_host_copy(Lock &lock) ENGINE_LOCKED;

  /// The bytes that the device has allocated; none until its `Residency` has admitted the storage.
  Range window(const Device &device) const { return copies_[device.index()].window; }
  bool addressable(const Device &device, Range range) const {
    return window(device).begin <= range.begin && range.end <= window(device).end;
  }
  const DeviceBuffer &buffer(const Device &device) const { return copies_[device.index()].buffer; }
  /// A driver's sub-buffer for `range`, for kernels that cannot take an origin.
  DeviceBuffer view(Device &device, Range range);
  /// A driver's image over `range`, for a storage that is held as a buffer.
  DeviceBuffer view_as(Device &device, Range range, const std::shared_ptr<const Image> &image);

  // For `Residency`.
  void allocate(Device &device, Range window) ENGINE_LOCKED;
  void adopt(Device &device, Allocation allocation, Range window) ENGINE_LOCKED;
  /// Gives up the device's copy, after saving what only it holds.
  Allocation evict(Lock &lock, Device &device) ENGINE_LOCKED;
  /// Like `evict`, but keeps the allocation for a window that starts at `begin`, and which may pass
  /// the end of the storage. The device must have a memory of its own.
  void slide(Lock &lock, Device &device, std::uint64_t begin) ENGINE_LOCKED;
  std::uint64_t &last_admitted(const Device &device) {
    return copies_[device.index()].last_admitted;
  }

  /// Notes that `range` of the device's copy is in use until a command has finished.
  void used(const Device &device, Completion completion, Range range, bool writes) ENGINE_LOCKED;
  /// Notes a whole launch that has `range` as an argument. It must have come after `pending`, with
  /// all of the storage allocated on its device, `range` up to date there and nothing on loan.
  void launched(Completion completion, Range range, bool writes, bool follows) ENGINE_LOCKED {
    if (!repeats(*completion.lane, range, writes, follows))
      return launched_anew(completion, range, writes, follows);
    Sequence &last = *streak_.last[writes ? 1 : 0];
    last = std::max(last, completion.sequence);
    ++history.launches_since_host;
  }
  /// Whether such a launch has come before on the lane, and only others on it since. The storage
  /// then has nothing to move and nothing to wait for, and its buffer suits any parameter.
  bool repeats(const Lane &lane, Range range, bool writes, bool follows) const ENGINE_LOCKED {
    return streak_.lane == &lane && streak_.last[writes ? 1 : 0] != nullptr &&
           streak_.follows == follows && range.size() == size_;
  }
  /// The device's commands that a new use of `range` has to wait for. For a launch that follows
  /// addresses, those do not include the others that do, with which the program's order holds.
  Fence pending(const Device &device, Range range, bool writes,
                bool follows = false) const ENGINE_LOCKED;

  /// Notes that a kernel may store the address of the device's copy, which is allocated. A storage
  /// is anchored on one device at most, and a firm anchor stays.
  void anchor(const Device &device, Anchoring anchoring) ENGINE_LOCKED;
  std::optional<Anchoring> anchoring(const Device &device) const ENGINE_LOCKED {
    return anchored_on(device) ? std::optional(anchoring_) : std::nullopt;
  }
  /// For `Anchors`: makes the anchor's device the only holder of the bytes that it has allocated.
  /// Returns false if it is still a stray, since a loose anchor leaves alone what is on loan.
  bool return_to_anchor(Lock &lock, Lane &lane) ENGINE_LOCKED;
  /// Whether `return_to_anchor` would neither wait for a device nor take long.
  bool returns_at_once() const ENGINE_LOCKED;

  /// Brings `region` up to date on the host. Throws `DataError` if no memory can give it.
  void gather(Lock &lock, const Region &region) ENGINE_LOCKED;
  /// Brings `region` up to date in the memory of the lane's device, for its later commands.
  void supply(Lock &lock, Lane &lane, const Region &region) ENGINE_LOCKED;
  /// Whether `supply` would neither wait for a device nor take long.
  bool supplies_at_once(const Device &device, const Region &region) const ENGINE_LOCKED;
  /// Copies `region` from the lane's device to the host copy, and leaves the directory alone.
  void download(Lock &lock, Lane &lane, const Region &region) ENGINE_LOCKED;
  /// Whether a download of `region` can be enqueued without a wait, at no loss of speed.
  bool downloads_at_once(const Device &device, const Region &region) ENGINE_LOCKED;
  /// Enqueues a download of `region` to the host copy after `fence`, and adds it to `fence`.
  void start_download(Lock &lock, Lane &lane, const Region &region, Fence &fence) ENGINE_LOCKED;

  void copied(MemoryId memory, const Region &region) ENGINE_LOCKED;
  void discard(MemoryId memory, const Region &region) ENGINE_LOCKED;
  /// No memory holds `region` any more, so using it is an error until it has been overwritten.
  void lose(const Region &region) ENGINE_LOCKED;
  /// Makes `memory` the only holder of the bytes.
  void written(MemoryId memory, const Region &region) ENGINE_LOCKED;
  /// Makes `memory` the only holder of `range`. It is quick if that is so already.
  void written(MemoryId memory, Range range) ENGINE_LOCKED;

  /// The present contents of a range that kernels take indices from. Any write drops them all.
  struct Contents {
    std::shared_ptr<const plan::Table> table;
    double credit = 0; ///< Until they are read: the seconds that reading them may take.
  };
  Contents &contents(Range range) ENGINE_LOCKED {
    streak_ = {};
    return contents_[{range.begin, range.end}];
  }

  /// The bytes of the host copy that the program may be writing through a pointer. A loan ends with
  /// an unmap or with the storage's next launch.
  Region on_loan ENGINE_DATA;
  UsageHistory history ENGINE_DATA;

private:
  struct Copy {
    Allocation allocation;
    DeviceBuffer buffer;
    /// After `allocation`, so that they are released before it.
    std::map<std::tuple<std::uint64_t, std::uint64_t, const Image *>, DeviceBuffer> views;
    Range window;
    std::uint64_t last_admitted = 0;
    std::array<std::uint64_t, 2> moved{};     ///< Bytes from and to the host copy.
    std::optional<std::shared_ptr<void>> pin; ///< Set once it has been tried.
    bool pinning = false;                     ///< Whether a thread is making `pin`.
  };

  /// The launches on one lane that nothing else has come between. Every other change to the
  /// directory, the copies, their uses or the anchor ends it.
  struct Streak {
    const Lane *lane = nullptr;
    std::array<Sequence *, 2> last{}; ///< In the copy's `Uses`, if one has read or written it.
    bool follows = false;             ///< Whether they may follow addresses.
  };

  void launched_anew(Completion completion, Range range, bool writes, bool follows) ENGINE_LOCKED;
  bool anchored_on(const Device &device) const ENGINE_LOCKED {
    return anchor_ != nullptr && &anchor_->device() == &device;
  }
  /// Tells the anchor, if there is one, that its device may no longer be the only holder.
  void stray() ENGINE_LOCKED;
  void stray_to(MemoryId other) ENGINE_LOCKED;
  void drop_anchor() ENGINE_LOCKED;
  /// What the anchor's device is to hold.
  Region anchored_bytes() const ENGINE_LOCKED;
  Fence kernels_in_place(Range range, bool writes, const Device *own) const ENGINE_LOCKED;
  void vacate(Lock &lock, Device &device) ENGINE_LOCKED;
  /// What `memory` lacks of `region`, once no other thread is bringing any of that there.
  Region missing(Lock &lock, MemoryId memory, const Region &region) const ENGINE_LOCKED;
  /// Pins the host copy once it has been through the link in full and is about to go again.
  void note_transfer(Lock &lock, const Device &device, bool down,
                     std::uint64_t bytes) ENGINE_LOCKED;

  Streak streak_ ENGINE_DATA;
  std::uint64_t size_;
  std::shared_ptr<Memories> memories_;
  std::uint64_t serial_;
  std::shared_ptr<const Image> image_;
  plan::Directory directory_ ENGINE_DATA;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Contents> contents_ ENGINE_DATA;
  std::atomic<bool> orphaned_ = false;
  bool external_;
  bool shared_ = true;
  bool pinned_ = false;
  Anchors *anchor_ ENGINE_DATA = nullptr;
  Anchoring anchoring_ ENGINE_DATA = Anchoring::Loose;
  bool strayed_ ENGINE_DATA = false;
  unsigned holds_ ENGINE_DATA = 0;
  std::vector<const Arrival *> arrivals_ ENGINE_DATA;
  Uses uploads_ ENGINE_DATA; ///< The uploads that read the host copy after their calls return.
  std::shared_ptr<std::byte> host_;
  std::vector<Copy> copies_; ///< After `host_`, which they may pin.
};

/// A new number for `DeviceBuffer::serial`.
std::uint64_t next_serial();

} // namespace clcl::exec
