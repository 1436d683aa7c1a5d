// Writes the report, the trace and the summary of a process, which cover all its engines.
#pragma once

#include "exec/output/recorder.hpp"
#include "exec/system/settings.hpp"

namespace clcl::exec {

/// Starts the output files afresh, for the processes of one `clcl run` to add to. Throws, before
/// it changes any, if one cannot be written.
void prepare_outputs(const Settings &settings);

/// Has the process give its summary even if it never makes an engine, and add its refusals to the
/// report of a `clcl run`. It loads no driver, so a loader may call it while it initialises.
void expect_launches();

class Publisher;

/// While it lives, a recorder is part of what `settings` ask to be written. Files are written when
/// the last subscription ends, except for a large trace that has grown little, and when the process
/// exits. The summary and pipes are written once, after the program's static destructors.
class Subscription {
public:
  /// `await_devices` waits for the devices, so that their last times are in the recorder.
  Subscription(Recorder &recorder, const Settings &settings, std::function<void()> await_devices);
  ~Subscription();
  Subscription(const Subscription &) = delete;
  Subscription &operator=(const Subscription &) = delete;

private:
  friend class Publisher;
  Recorder &recorder_;
  std::function<void()> await_devices_;
  std::vector<Publisher *> publishers_;
};

} // namespace clcl::exec
