// Replays a case through any host interface, and compares what the host saw.
#pragma once

#include "replay/case.hpp"

#include <memory>
#include <string>
#include <vector>

namespace cl {
class Device;
}

namespace clcl::test {

/// A host interface with a case's source already built.
class Backend {
public:
  virtual ~Backend() = default;

  /// Replaces all buffers. Parents come before their sub-buffers.
  virtual void create_buffers(const std::vector<CaseBuffer> &buffers) = 0;
  virtual void execute(const LaunchCommand &launch) = 0;
  virtual void execute(const WriteCommand &write) = 0;
  virtual void execute(const CopyCommand &copy) = 0;
  /// An image is read only as a whole.
  virtual Bytes read(const ReadCommand &range) = 0;
};

/// Plain OpenCL, on the loader's first CPU or else its first device.
std::unique_ptr<Backend> make_plain_backend(const Case &test_case);
std::unique_ptr<Backend> make_plain_backend(const Case &test_case, const cl::Device &device);

/// Bytes that the host read.
struct Observation {
  ReadCommand range;
  Bytes bytes;
};

/// Runs the case on new buffers. Returns its own reads, then the final contents of every buffer
/// that holds no addresses.
std::vector<Observation> replay(const Case &test_case, Backend &backend);

/// Describes where two replays of a case first differ. Empty if they agree.
std::string first_difference(const Case &test_case, const std::vector<Observation> &expected,
                             const std::vector<Observation> &actual);

} // namespace clcl::test
