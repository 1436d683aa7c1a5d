// What a variant gains: a filter that divides by its arguments, against the same filter with those
// values written into its source.
#include "by_hand.hpp"
#include "compound.hpp"
#include "workload.hpp"

#include <numeric>
#include <utility>

namespace clcl::bench {
namespace {

class BoxFilter {
public:
  BoxFilter() {
    std::iota(image_.begin(), image_.end(), 0U);
    for (std::size_t i = 0; i < pixels; i++) {
      cl_uint sum = 0;
      for (std::size_t x = 0; x <= 2 * radius; x++)
        sum += image_[i / width * width + (i + width + x - radius) % width];
      expected_[i] = sum / (2 * radius + 1);
    }
  }

  Contest contest() {
    const Device device = devices().front();
    const std::string values =
        "width = " + std::to_string(width) + "; radius = " + std::to_string(radius) + ';';
    return {.description = "a box filter on one device, with the image in its memory",
            .contenders = {plain("plain OpenCL", device, ""),
                           plain("by hand, with constants", device, values),
                           own_interface("clcl, never specialising", device, "never"),
                           own_interface("clcl, own interface", device, "auto")},
            .check = [this] { return std::exchange(result_, Image(pixels)) == expected_; },
            // The kernel has to earn its variant, and the variant to pass its trial.
            .warm_ups = 80};
  }

private:
  using Image = std::vector<cl_uint>;
  static constexpr std::size_t width = 1920, pixels = width * 1080, radius = 4, group = 128;
  static constexpr std::size_t bytes = pixels * sizeof(cl_uint);

  static std::string source(const std::string &first_statements) {
    return "kernel void blur(global const uint *in, global uint *out, int width, int radius) {" +
           first_statements + R"(
      int i = get_global_id(0), row = i / width * width;
      uint sum = 0;
      for (int x = -radius; x <= radius; x++) sum += in[row + (i + width + x) % width];
      out[i] = sum / (2 * radius + 1);
    })";
  }

  Contender plain(const std::string &method, const Device &device, const std::string &statements) {
    const test::PlainProgram program(plain_handle(device), source(statements), distinct_option());
    const cl::CommandQueue &queue = program.queue;
    const cl::Buffer in(program.context, CL_MEM_COPY_HOST_PTR, bytes, image_.data());
    const cl::Buffer out(program.context, CL_MEM_READ_WRITE, bytes);
    cl::Kernel kernel(program.program, "blur");
    kernel.setArg(0, in);
    kernel.setArg(1, out);
    kernel.setArg(2, cl_int(width));
    kernel.setArg(3, cl_int(radius));
    // Each closure holds a buffer, since a kernel does not keep its arguments alive.
    const auto run = [queue, kernel, in] {
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, pixels, group);
      queue.finish();
    };
    const auto collect = [this, queue, out] {
      queue.enqueueReadBuffer(out, CL_TRUE, 0, bytes, result_.data());
    };
    return {.method = method, .devices = device.name, .run = run, .collect = collect};
  }

  Contender own_interface(const std::string &method, const Device &device,
                          const std::string &when) {
    const Environment environment(Variables{{"CLCL_SPECIALIZE", when}});
    const Context context({device});
    const Kernel kernel(Program::from_source(context, source(""), distinct_option()), "blur");
    const Buffer in(context, image_), out(context, bytes);
    const auto run = [=] {
      kernel(Range{{pixels}, {group}}, in, out, cl_int(width), cl_int(radius));
      context.finish();
    };
    return {.method = method, .devices = device.name, .run = run, .collect = [this, out] {
              out.read(result_);
            }};
  }

  Image image_ = Image(pixels), expected_ = Image(pixels), result_ = Image(pixels);
};

const Registration box_filter("specialize", [](const Referee &referee) {
  BoxFilter filter;
  referee.hold(filter.contest());
});

} // namespace
} // namespace clcl::bench
