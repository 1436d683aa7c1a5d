// A kernel whose time is all arithmetic, the same for every work-item.
#include "by_hand.hpp"
#include "workload.hpp"

#include <clcl/clcl.hpp>

#include <algorithm>
#include <memory>
#include <numeric>

namespace clcl::bench {
namespace {

class Scramble {
public:
  Scramble() {
    std::iota(input_.begin(), input_.end(), 1);
    for (std::size_t d = 0; d < devices_.size(); d++) {
      const bool twin = d > 0 && devices_[d].name == devices_[d - 1].name;
      rates_.push_back(twin ? rates_.back() : rounds_per_second(d));
    }
    best_ = std::ranges::max_element(rates_) - rates_.begin();
    rounds_ = std::max(1.0, rates_[best_] * seconds_on_best_device);
  }

  static Contest contest() {
    const auto self = std::make_shared<Scramble>();
    const std::string all = describe(self->devices_);
    const auto through_clcl = [&](const std::string &name, const Schedule &schedule) {
      return Contender{"clcl, " + name, all, [self, schedule] { self->run_clcl(schedule); }};
    };
    Contest contest{std::to_string(self->rounds_) +
                        " rounds of an integer hash on 1 Mi values, host to host",
                    {{"plain OpenCL", self->devices_[self->best_].name,
                      [self] { self->run_plain(self->best_, 0, items, self->rounds_); }},
                     {"split by hand", all, [self] { self->run_by_hand(); }},
                     through_clcl("weighted", Schedule::weighted(self->rates_))},
                    [self] { return self->check(); }};
    // The first chunk of a far slower device would take minutes.
    if (std::ranges::min(self->rates_) * 4 > self->rates_[self->best_])
      contest.contenders.push_back(through_clcl("guided", Schedule("guided")));
    return contest;
  }

private:
  static constexpr std::size_t items = 1 << 20, group = 64;
  static constexpr double seconds_on_best_device = 0.5;
  static constexpr const char *source = R"(
    kernel void scramble(global const uint *in, global uint *out, uint rounds) {
      uint x = in[get_global_id(0)];
      for (uint i = 0; i < rounds; i++) x = (x ^ x >> 15) * 2654435761u + i;
      out[get_global_id(0)] = x;
    })";

  void run_plain(std::size_t device, std::size_t first, std::size_t count, cl_uint rounds) {
    const test::PlainProgram &plain = devices_[device].plain;
    const std::size_t bytes = count * sizeof(cl_uint);
    const cl::Buffer in(plain.context, CL_MEM_READ_ONLY, bytes);
    const cl::Buffer out(plain.context, CL_MEM_WRITE_ONLY, bytes);
    cl::Kernel kernel(plain.program, "scramble");
    kernel.setArg(0, in);
    kernel.setArg(1, out);
    kernel.setArg(2, rounds);
    plain.queue.enqueueWriteBuffer(in, CL_FALSE, 0, bytes, &input_[first]);
    plain.queue.enqueueNDRangeKernel(kernel, cl::NullRange, count, group);
    plain.queue.enqueueReadBuffer(out, CL_TRUE, 0, bytes, &output_[first]);
  }

  void run_by_hand() {
    const std::vector<std::size_t> bounds = divide(items / group, rates_);
    in_parallel(devices_.size(), [&](std::size_t d) {
      if (bounds[d] < bounds[d + 1])
        run_plain(d, bounds[d] * group, (bounds[d + 1] - bounds[d]) * group, rounds_);
    });
  }

  void run_clcl(const Schedule &schedule) {
    const Buffer in(context_, input_), out(context_, items * sizeof(cl_uint));
    kernel_.with(schedule)({{items}, {group}}, in, out, rounds_);
    out.read(output_);
  }

  /// Doubles the work until the fixed costs, compiling among them, no longer matter.
  double rounds_per_second(std::size_t device) {
    run_plain(device, 0, items, 1);
    for (cl_uint rounds = 1;; rounds *= 2) {
      const double time = seconds([&] { run_plain(device, 0, items, rounds); });
      if (time > seconds_on_best_device / 4) return rounds / time;
    }
  }

  /// The host cannot keep up with a GPU, so it checks a sample and compares the rest with the
  /// baseline's output.
  bool check() {
    bool right = true;
    if (expected_.empty()) {
      expected_ = output_;
      for (std::size_t item = 0; item < items; item += items / 16 - 1) {
        cl_uint x = input_[item];
        for (cl_uint i = 0; i < rounds_; i++) x = (x ^ x >> 15) * 2654435761U + i;
        right &= output_[item] == x;
      }
    }
    right &= output_ == expected_;
    std::ranges::fill(output_, 0);
    return right;
  }

  std::vector<cl_uint> input_ = std::vector<cl_uint>(items), output_ = input_, expected_;
  std::vector<HandDevice> devices_ = build_on_each_device(source);
  std::vector<double> rates_;
  std::size_t best_ = 0;
  cl_uint rounds_ = 0;
  Context context_;
  Kernel kernel_{Program::from_source(context_, source), "scramble"};
};

const Registration compute("compute", Scramble::contest);

} // namespace
} // namespace clcl::bench
