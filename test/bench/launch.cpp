// What clcl adds to a launch that is too small to share.
#include "by_hand.hpp"
#include "compound.hpp"
#include "workload.hpp"

#include <algorithm>
#include <set>

namespace clcl::bench {
namespace {

class TinyLaunches {
public:
  TinyLaunches() {
    // Which device launches fastest is found by the contest itself.
    std::set<std::string> seen;
    for (const Device &device : hardware())
      if (seen.insert(device.name).second)
        contenders_.push_back(
            plain("plain OpenCL", device.name, {plain_handle(device), source, distinct_option()}));
    baselines_ = contenders_.size();
    contenders_.push_back(
        plain("clcl, unmodified program", describe(devices()), on_compound_device(source)));
    contenders_.push_back(own_interface());
  }

  Contest contest(bool finish_each, bool changing) {
    finish_each_ = finish_each;
    changing_ = changing;
    const std::string manner = std::string(finish_each ? "each finished" : "back to back") +
                               (changing ? ", with a new scalar each" : "");
    return {.description = std::to_string(launches) + " launches of one work-group, " + manner,
            .contenders = contenders_,
            .check = [this] { return check(); },
            .baselines = baselines_,
            .seconds = 1,
            .operations = launches,
            .parameter = manner};
  }

private:
  static constexpr std::size_t launches = 500, items = 64, bytes = items * sizeof(cl_uint);
  static constexpr const char *source =
      "kernel void add(global uint *data, uint term) { data[get_global_id(0)] += term; }";

  /// A changing term never comes back, so nothing can be remembered for it.
  cl_uint next_term() {
    term_ += changing_;
    sum_ += term_;
    return term_;
  }

  Contender plain(const std::string &method, const std::string &names,
                  const test::PlainProgram &program) {
    const cl::CommandQueue &queue = program.queue;
    const cl::Buffer data(program.context, CL_MEM_READ_WRITE, bytes);
    cl::Kernel kernel(program.program, "add");
    kernel.setArg(0, data);
    const auto run = [this, queue, kernel]() mutable {
      for (std::size_t i = 0; i < launches; i++) {
        const cl_uint term = next_term();
        if (changing_ || i == 0) kernel.setArg(1, term);
        queue.enqueueNDRangeKernel(kernel, cl::NullRange, items, items);
        if (finish_each_) queue.finish();
      }
      queue.finish();
    };
    return {
        .method = method,
        .devices = names,
        .run = run,
        .prepare = [=, this] { queue.enqueueWriteBuffer(data, CL_TRUE, 0, bytes, host_.data()); },
        .collect = [=, this] { queue.enqueueReadBuffer(data, CL_TRUE, 0, bytes, host_.data()); }};
  }

  Contender own_interface() {
    const auto run = [this] {
      const Range range{{items}, {items}};
      for (std::size_t i = 0; i < launches; i++) {
        kernel_(range, data_, next_term());
        if (finish_each_) context_.finish();
      }
      context_.finish();
    };
    return {.method = "clcl, own interface",
            .devices = describe(context_.devices()),
            .run = run,
            .note = [this](const Outcome &) { return describe_shares(context_.report()); },
            .prepare = [this] { data_.write(host_); },
            .collect = [this] { data_.read(host_); }};
  }

  bool check() {
    const bool right = std::ranges::count(host_, sum_) == items;
    std::ranges::fill(host_, sum_ = 0);
    return right;
  }

  Context context_;
  Buffer data_{context_, bytes};
  Kernel kernel_{Program::from_source(context_, source, distinct_option()), "add"};
  std::vector<Contender> contenders_;
  std::size_t baselines_ = 0;
  bool finish_each_ = false, changing_ = false;
  cl_uint term_ = 1, sum_ = 0;
  std::vector<cl_uint> host_ = std::vector<cl_uint>(items);
};

const Registration tiny_launches("launch", [](const Referee &referee) {
  TinyLaunches launches;
  for (const bool changing : {false, true})
    for (const bool finish_each : {false, true})
      referee.hold(launches.contest(finish_each, changing));
});

} // namespace
} // namespace clcl::bench
