#pragma once

#include "exec/devices/device.hpp"
#include "exec/system/descriptor.hpp"
#include "plan/history.hpp"

namespace clcl::exec {

/// Tells the user's other processes which GPU is an engine's primary, and learns theirs. Each has a
/// record in one file, which counts only while its lock is held, and so ends with the process.
/// Where the file cannot be used, no other process is seen. Thread-safe.
class Tenancy {
public:
  /// Claims the GPU that is fastest once it is shared with those who keep it busy, and returns its
  /// index. `gpus` come in the order of preference.
  std::size_t claim(std::span<const Device *const> gpus);
  /// Has the claimed GPU count as busy for the next seconds.
  void note_busy();
  /// The other GPUs that other processes keep busy.
  plan::DeviceSet busy_elsewhere();

private:
  struct Record {
    std::uint64_t gpu = 0;
    Time busy_until = 0;
    std::int64_t process = 0;
  };
  /// The records of other processes that are alive.
  std::vector<Record> others() const;

  std::optional<Descriptor> file_;
  std::vector<std::pair<std::size_t, std::uint64_t>>
      names_; ///< The GPUs' indices and `Record::gpu`.
  std::size_t slot_ = 0;
  Record own_;
  std::atomic<Time> written_ = 0, read_ = 0;
  std::atomic<plan::DeviceSet> busy_ = 0;
};

} // namespace clcl::exec
