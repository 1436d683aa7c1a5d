// The same commands through the compound device and through the C++ interface.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace clcl::test {

using Grid = std::vector<std::uint32_t>;
/// Every buffer is a square of this side, and every launch has a work-item for each row.
constexpr std::size_t side = 96;
constexpr std::size_t cells = side * side;
constexpr std::size_t grid_count = 4;

/// Its kernels take a buffer to change and one to read.
extern const char *const front_end_source;

/// A context with that source and with `grid_count` buffers, which commands name by number. All
/// that fails throws.
class FrontEnd {
public:
  virtual ~FrontEnd() = default;

  virtual void write(std::size_t target, const Grid &contents) = 0;
  virtual void fill(std::size_t target, std::uint32_t value) = 0;
  virtual void copy(std::size_t target, std::size_t source) = 0;
  virtual void launch(const std::string &kernel, std::size_t target, std::size_t source) = 0;
  /// Adds one to each word, in the host's view of the buffer.
  virtual void increment(std::size_t target) = 0;
  virtual Grid read(std::size_t source) = 0;
  virtual void finish() = 0;
  /// Does what a program must to go on after an error.
  virtual void recover() {}
};

/// It takes turns with the ways of OpenCL to do each thing: blocking or not, with events or
/// without, at once or behind a user event.
std::unique_ptr<FrontEnd> open_compound_front_end();
/// With `as_jobs`, the launches go to the devices in turn, in the background.
std::unique_ptr<FrontEnd> open_library_front_end(bool as_jobs);

} // namespace clcl::test
