// Kernels of every strategy, which tests drive with commands in the notation of test/cases.
#pragma once

#include "fixture.hpp"
#include "replay/backend.hpp"

namespace clcl::test {

/// The kernels are described in script.cpp. All are launched in groups of 16.
Program script_program(const Context &context);

class Script {
public:
  /// Runs `commands`, one a line, on a plain device.
  explicit Script(std::string_view commands);

  /// Runs them through clcl, and describes where the results differ. Empty if they agree.
  std::string difference(const Context &context, const Program &program,
                         std::string_view schedule) const;

private:
  Case case_;
  std::vector<Observation> expected_;
};

} // namespace clcl::test
