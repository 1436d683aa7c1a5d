// How long things take on a modelled GPU. Times are in microseconds.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace clcl::modelled {

// These add up to about what an H100 shows: 11 for a launch and clFinish, 8 for a pinned read of
// 16 KiB, 36 for a launch behind a user event, and 61 from a launch to its callback.
constexpr double enqueue_time = 3;     ///< For which an enqueueing thread is busy.
constexpr double dispatch_latency = 5; ///< From then until the command can start.
constexpr double empty_kernel_time = 2.5;
constexpr double empty_transfer_time = 1.5;
constexpr double user_event_latency = 25;
constexpr double callback_latency = 50;

struct Gpu {
  double speed = 1;        ///< At which kernels, fills and copies run.
  double claims = 1;       ///< The speed that its name and its clock suggest.
  double link = 45;        ///< GB/s in each direction, with pinned host memory.
  bool integrated = false; ///< Reports CL_DEVICE_HOST_UNIFIED_MEMORY.

  double kernel_time(double time_at_speed_one) const;
  /// For a fill or a copy that reads and writes `bytes` of the GPU's memory in all.
  double memory_time(std::size_t bytes) const;
  double transfer_time(std::size_t row_bytes, std::size_t rows, bool pinned) const;
};

/// Reads 1 to 8 GPUs with spaces between them, each a list such as
/// `speed=0.5,claims=1,link=6,integrated=1`. `claims` defaults to `speed`. Throws
/// `std::invalid_argument` if the text is malformed.
std::vector<Gpu> parse_gpus(std::string_view text);

/// What one work-item takes at speed 1. A name that contains `_takes_1500fs` gives it in
/// femtoseconds. Any other kernel, such as one with which clcl merges buffers, streams 16 bytes.
double work_item_time(std::string_view kernel_name);

} // namespace clcl::modelled
