// One report or trace file, and this process's part in it.
#pragma once

#include "exec/output/destination.hpp"
#include "exec/output/recorder.hpp"

namespace clcl::exec {

/// Under `clcl run`, a file adds up over all processes. Otherwise a process overwrites it.
class Output {
public:
  enum class Kind : std::uint8_t { Report, Trace };

  /// A trace is a page if `path` ends in .html or .htm, and otherwise a Chrome trace.
  Output(Kind kind, std::filesystem::path path);

  Kind kind() const { return kind_; }
  const Destination &destination() const { return destination_; }
  bool operator==(const Output &other) const {
    return kind_ == other.kind_ && destination_.path() == other.destination_.path();
  }

  /// Makes the file say that nothing has happened. Leaves a stream alone.
  void reset() const;
  /// Whether the file is small or has much to gain. Updating only then takes linear time in all.
  bool worth_updating(const Recording &recording) const;
  /// Makes `recording`, which is all that this process has done, its part of the file. Does nothing
  /// if that is so already, or if it would replace a trace by an empty one. Throws `Error`.
  void update(const Recording &recording);

private:
  std::string render(const Recording &recording) const;
  Recording merged(std::string_view file, const Recording &recording, Recording totals);

  Kind kind_;
  Destination destination_;
  bool shared_;
  ProcessKey process_ = now();
  // As of the last update.
  std::string totals_;
  std::size_t own_events_ = 0;
  std::size_t file_events_ = 0;
  std::uint64_t unwritten_events_ = 0;
};

} // namespace clcl::exec
