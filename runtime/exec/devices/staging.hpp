#pragma once

#include "exec/devices/device.hpp"
#include "exec/system/host_memory.hpp"

#include <map>

namespace clcl::exec {

/// Transfers through pinned buffers. A driver copies ordinary memory into such a buffer on one
/// thread, which is several times slower than the bus; here every core does, each with a queue of
/// its own. These lanes are made when a transfer first needs them. Thread-safe.
class Staging {
public:
  explicit Staging(const Device &device);

  /// Both return when the transfer is complete. They do not wait for the device's own queue, and
  /// copy nothing on the host if its memory is pinned.
  void upload(cl_mem buffer, const Stripes &where, Source from);
  void download(cl_mem buffer, const Stripes &where, Target to);

  /// Host memory that the device reaches at full speed by itself.
  std::shared_ptr<std::byte> pin(std::uint64_t size);
  /// Makes the caller's memory such, for as long as the result lives. Null if the driver cannot.
  std::shared_ptr<void> pin_in_place(std::byte *start, std::uint64_t size);
  bool is_pinned(const std::byte *address) const;
  bool pins_in_place() const { return registers_ || device_.shares_host(); }

private:
  struct Lane {
    Owned<cl_command_queue> queue;
    std::shared_ptr<std::byte> bytes = {};
  };
  struct Pinned {
    std::mutex mutex;
    std::map<const std::byte *, const std::byte *> starts; ///< By end.
  };
  /// Calls `move` with a lane that is its own meanwhile, and throws unless it returns success.
  void on_lane(bool with_memory, const std::function<cl_int(const Lane &)> &move);
  std::shared_ptr<std::byte> lane_memory();
  void for_each_block(const Stripes &where,
                      const std::function<cl_int(const Lane &, const Block &)> &move);

  const Device &device_;
  std::shared_ptr<Pinned> pinned_ = std::make_shared<Pinned>();
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<Lane> free_;
  unsigned made_ = 1;
  unsigned lanes_; ///< The most that there may be.
  bool registers_; ///< Whether the driver pins the memory under a `CL_MEM_USE_HOST_PTR` buffer.
};

/// Enqueues a write from `host`, or a read into it, as a plain or as a rectangular transfer.
cl_int enqueue_transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                        const Stripes &where, Source host, cl_event *event);
cl_int enqueue_transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                        const Stripes &where, Target host, cl_event *event);

} // namespace clcl::exec
