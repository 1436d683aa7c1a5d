// Writes the report of a process, which covers all its engines.
#pragma once

#include "exec/recorder.hpp"
#include "exec/settings.hpp"

namespace clcl::exec {

/// The report as JSON.
std::string report_json(const Recording &recording);

/// Writes the output files of a process that launches nothing. Throws if one cannot be written.
void prepare_outputs(const Settings &settings);

/// While it lives, a recorder is part of what `settings` ask to be written. That is written when
/// the last subscription ends, and when the process exits.
class Subscription {
public:
  /// `settle` waits for the devices, so that their last times are in the recorder.
  Subscription(Recorder &recorder, const Settings &settings, std::function<void()> settle);
  ~Subscription();
  Subscription(const Subscription &) = delete;
  Subscription &operator=(const Subscription &) = delete;

private:
  friend class Publisher;
  Recorder &recorder_;
  const Settings &settings_;
  std::function<void()> settle_;
};

} // namespace clcl::exec
