// What a driver is really asked to do, as opposed to what clcl reports.
#pragma once

#include <cstdint>
#include <string>

namespace clcl::test {

/// Stands in the dispatch table of the first device's driver for as long as it lives. There can be
/// one at a time, and it must outlive the contexts that it watches.
class DriverSpy {
public:
  struct Counts {
    std::uint64_t allocations = 0;
    /// The most bytes that the buffers of one context, and so of one member, had at once.
    std::uint64_t peak_bytes = 0;
    std::uint64_t kernels = 0;
    /// Transfers whose host side is a mapped buffer, which is how memory is pinned.
    std::uint64_t pinned_transfers = 0;
    std::uint64_t pinned_rectangles = 0;
    std::string order; ///< `w`, `k` or `r` for each write, kernel and read.
  };

  DriverSpy();
  DriverSpy(const DriverSpy &) = delete;
  DriverSpy &operator=(const DriverSpy &) = delete;
  ~DriverSpy();

  /// Since the last call.
  Counts take();

  /// The next launch that reaches the driver does not start until `let_go` is called. PoCL's
  /// `basic` device cannot wait like that.
  void hold_next_launch();
  void let_go();

private:
  struct State;
  static inline State *state = nullptr;
};

} // namespace clcl::test
