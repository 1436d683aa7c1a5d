// An iterated OpenCL program, as data.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace clcl::modelled {

/// A variable of the program that holds a buffer: an index into `Loop::buffers`.
enum class Slot : std::size_t {};

/// A float that is different in every step.
struct Changing {};

using Argument = std::variant<Slot, int, Changing>;

struct Launch {
  std::string kernel;                ///< One of kernels.cpp.
  double microseconds;               ///< On a GPU of speed 1.
  std::array<std::size_t, 2> global; ///< One-dimensional if the second is 1.
  std::vector<Argument> arguments;
};

/// A blocking read or write of the start of a buffer.
struct Transfer {
  Slot slot;
  std::size_t bytes;
  bool write;
};

struct Copy {
  Slot from, to;
};

struct Swap {
  Slot first, second;
};

/// Creates a temporary buffer and fills it with zeros.
struct Create {
  Slot slot;
};

struct Release {
  Slot slot;
};

using Action = std::variant<Launch, Transfer, Copy, Swap, Create, Release>;

struct BufferPlan {
  std::size_t bytes;
  bool temporary; ///< Any other is written before the first step and read after the last.
  /// Of an RGBA image of floats, which is only transferred whole; 0 for a buffer.
  std::size_t width = 0;
};

struct Loop {
  std::vector<BufferPlan> buffers;
  std::vector<Action> step;

  Slot add_floats(std::size_t count, bool temporary = false) {
    buffers.push_back({count * sizeof(float), temporary});
    return Slot(buffers.size() - 1);
  }
  std::size_t bytes(Slot slot) const { return buffers[std::size_t(slot)].bytes; }
};

/// The loop's buffers and actions, on one line.
std::string describe(const Loop &loop);

/// The kernel's name in the program. It tells the modelled driver what a work-item takes.
std::string timed_name(const Launch &launch);

/// The OpenCL C of the kernels that the loop launches.
std::string program_source(const Loop &loop);

std::vector<std::string> loop_names();

/// The loop of this name in the catalogue. Throws if there is none.
Loop named_loop(const std::string &name);

/// A random loop. One seed gives the same loop on every machine.
Loop random_loop(std::uint64_t seed);

struct Timing {
  double whole; ///< Seconds from the first buffer to the last read.
  double step;  ///< Seconds that a step takes in the second half of the run.
};

constexpr int fewest_steps = 10;

/// Runs the loop on the first device of the first platform. Throws if an OpenCL call fails.
Timing run_loop(const Loop &loop, int steps);

} // namespace clcl::modelled
