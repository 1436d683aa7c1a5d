#include "scramble.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

namespace clcl::bench {

Scramble::Scramble(Load load, const std::vector<Device> &candidates) {
  constexpr double seconds_on_best_device = 0.2;
  std::iota(input_.begin(), input_.end(), 1);
  crew_ = choose_crew(candidates, [&](const Device &device) { return rate(device); });
  const cl_uint mean = std::max(1.0, crew_.rates[crew_.best] * seconds_on_best_device / items);
  rounds_ = load == Load::Even ? mean : 0;
  growth_ = 2 * (mean - rounds_);
  std::ranges::fill(output_, 0);
}

std::string Scramble::description() const {
  return (growth_ > 0 ? "0 to " : "") + std::to_string(rounds_ + growth_) +
         " rounds of an integer hash on 256 Ki values, host to host";
}

std::string Scramble::source(cl_uint variant) {
  // No job has 2^31 rounds, but a compiler cannot know that.
  return "#define ITEMS " + std::to_string(items) + "\n#define NEVER " +
         std::to_string(variant | 1U << 31) + R"(u
    kernel void scramble(global const uint *in, global uint *out, uint first, uint rounds,
                         uint growth) {
      uint x = in[get_global_id(0)] + (rounds == NEVER);
      uint own = rounds + (ulong)growth * (first + get_global_id(0)) / ITEMS;
      for (uint i = 0; i < own; i++) x = (x ^ x >> 15) * 2654435761u + i;
      out[get_global_id(0)] = x;
    })";
}

void Scramble::run_part(const test::PlainProgram &plain, cl_uint first, std::size_t count,
                        cl_uint rounds) {
  const std::size_t bytes = count * sizeof(cl_uint);
  const cl::Buffer in(plain.context, CL_MEM_READ_ONLY, bytes);
  const cl::Buffer out(plain.context, CL_MEM_WRITE_ONLY, bytes);
  cl::Kernel kernel(plain.program, "scramble");
  kernel.setArg(0, in);
  kernel.setArg(1, out);
  kernel.setArg(2, first);
  kernel.setArg(3, rounds);
  kernel.setArg(4, growth_);
  plain.queue.enqueueWriteBuffer(in, CL_FALSE, 0, bytes, &input_[first]);
  plain.queue.enqueueNDRangeKernel(kernel, cl::NullRange, count, group);
  plain.queue.enqueueReadBuffer(out, CL_TRUE, 0, bytes, &output_[first]);
}

void Scramble::run(const Context &context, const Kernel &kernel) {
  const Buffer in(context, input_), out(context, items * sizeof(cl_uint));
  kernel({{items}, {group}}, in, out, 0U, rounds_, growth_);
  out.read(output_);
}

std::function<void()> Scramble::by_hand(std::size_t count) {
  constexpr std::size_t groups = items / group;
  std::vector<std::size_t> bounds =
      divide(groups, {crew_.rates.begin(), crew_.rates.begin() + count});
  // The work before a group grows with the square of its index.
  if (growth_ > 0)
    for (std::size_t &bound : bounds) bound = std::llround(std::sqrt(bound * groups));
  std::vector<test::PlainProgram> programs;
  programs.reserve(count);
  for (std::size_t d = 0; d < count; d++)
    programs.emplace_back(plain_handle(crew_.devices[d]), source(), distinct_option());
  return [this, bounds, programs, team = std::make_shared<Team>(count)] {
    team->run([&](std::size_t d) {
      run_part(programs[d], bounds[d] * group, (bounds[d + 1] - bounds[d]) * group, rounds_);
    });
  };
}

double Scramble::rate(const Device &device) {
  constexpr std::size_t unit_rounds = 64;
  const test::PlainProgram plain(plain_handle(device), source(), distinct_option());
  // The range grows first, since a simulator needs seconds for one round on all of it.
  return unit_rounds * group * pace([&](std::size_t units) {
           const std::size_t count = std::min(units * group, items);
           run_part(plain, 0, count, units * group / count * unit_rounds);
         });
}

// The host cannot keep up with a GPU, so it checks a sample and compares the rest with the
// baseline's output.
bool Scramble::check() {
  bool right = true;
  if (expected_.empty()) {
    expected_ = output_;
    for (std::size_t item = 0; item < items; item += items / 16 - 1) {
      cl_uint x = input_[item];
      const cl_uint own = rounds_ + growth_ * item / items;
      for (cl_uint i = 0; i < own; i++) x = (x ^ x >> 15) * 2654435761U + i;
      right &= output_[item] == x;
    }
  }
  right &= output_ == expected_;
  std::ranges::fill(output_, 0);
  return right;
}

} // namespace clcl::bench
