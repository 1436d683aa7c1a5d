// A job that maps arrays of floats on the host to another, and the ways to run it. Each way makes
// its buffers beforehand, and returns what does the job once, from host to host.
#pragma once

#include "by_hand.hpp"
#include "workload.hpp"

#include <cstdlib>
#include <memory>

namespace clcl::bench {

class Elementwise {
public:
  /// `source` has a kernel `map(inputs..., output, float factor, uint loops)`. `size` is a multiple
  /// of 1 Mi.
  Elementwise(std::string source, std::size_t inputs, std::size_t size);

  /// The kernel's scalar arguments, which may change between runs.
  float factor = 1;
  cl_uint loops = 1;

  const std::string &source() const { return source_; }
  test::PlainProgram build(const Device &device) const;

  /// Writes the inputs, launches the kernel and reads the output.
  std::function<void()> plain(const test::PlainProgram &program);
  /// Sends chunks through pinned buffers, on several threads and queues.
  std::function<void()> staged(const Device &gpu);
  /// Lets each of some equal CPU devices work on an equal part of the arrays themselves.
  std::function<void()> in_place(const std::vector<Device> &cpus);
  /// Has the driver pin the arrays themselves, and keeps several queues full from one thread.
  Contender pinned(const Device &gpu);
  /// Calls `loop(first input, last input, output, size)`.
  std::function<void()> call(std::function<void(const float *, const float *, float *, long)> loop);
  /// Wraps the arrays with clcl's own interface. Each note is of the shares since the last.
  Contender wrapped();

  /// Says whether every element of the output is `expected` of the first and the last input's, and
  /// clears it. Inputs are small whole numbers, so that results can be exact.
  bool check(const std::function<float(float, float)> &expected);

private:
  class Lane;
  struct Free {
    void operator()(float *array) const { std::free(array); }
  };

  std::size_t inputs() const { return arrays_.size() - 1; }
  /// Pinning speeds up all of a process's transfers, so whoever pins needs arrays of their own.
  std::shared_ptr<Elementwise> copy() const;
  void take_output(const Elementwise &other);
  /// With a buffer for each array as its arguments.
  static cl::Kernel bind(const cl::Program &program, const std::vector<cl::Buffer> &buffers);
  void enqueue(const cl::CommandQueue &queue, cl::Kernel kernel, std::size_t items) const;

  std::string source_;
  std::size_t size_;
  /// The inputs and then the output, each aligned to a page.
  std::vector<std::unique_ptr<float[], Free>> arrays_;
};

} // namespace clcl::bench
