// A job whose time is all arithmetic, and the ways to run it from host to host.
#pragma once

#include "by_hand.hpp"

namespace clcl::bench {

class Scramble {
public:
  /// Whether every work-item does the same work, or work in proportion to its index.
  enum class Load { Even, Growing };

  /// Sizes the job for the best of `candidates`.
  Scramble(Load load, const std::vector<Device> &candidates);

  const Crew &crew() const { return crew_; }
  std::string description() const;
  /// Each `variant` is other code to a compiler, with the same results.
  static std::string source(cl_uint variant = 0);

  void run(const test::PlainProgram &plain) { run_part(plain, 0, items, rounds_); }
  void run(const Context &context, const Kernel &kernel);
  /// A hand-written split into parts of equal time over the first `count` devices of the crew.
  std::function<void()> by_hand(std::size_t count);
  /// As `Contest::check`.
  bool check();

private:
  static constexpr std::size_t items = 1 << 18, group = 64;

  void run_part(const test::PlainProgram &plain, cl_uint first, std::size_t count, cl_uint rounds);
  /// Rounds a second, summed over the work-items.
  double rate(const Device &device);

  std::vector<cl_uint> input_ = std::vector<cl_uint>(items), output_ = input_, expected_;
  Crew crew_;
  /// Work-item i does `rounds_ + growth_ * i / items` rounds.
  cl_uint rounds_ = 0, growth_ = 0;
};

} // namespace clcl::bench
