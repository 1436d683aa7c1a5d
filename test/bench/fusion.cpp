// A*x and A'*x: two launches that each leave most of a GPU idle.
#include "by_hand.hpp"
#include "compound.hpp"
#include "workload.hpp"

#include <algorithm>

namespace clcl::bench {
namespace {

constexpr const char *products_source = R"(
void row(global const float *a, global const float *x, global float *y, int n, int i) {
  float sum = 0;
  for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
  y[i] = sum;
}
void column(global const float *a, global const float *x, global float *y, int n, int i) {
  float sum = 0;
  for (int j = 0; j < n; j++) sum += a[j * n + i] * x[j];
  y[i] = sum;
}
kernel void rows(global const float *a, global const float *x, global float *y, int n) {
  row(a, x, y, n, get_global_id(0));
}
kernel void columns(global const float *a, global const float *x, global float *y, int n) {
  column(a, x, y, n, get_global_id(0));
}
kernel void both(global const float *a, global const float *x, global float *y, int n,
                 global float *z) {
  const int i = get_group_id(0) / 2 * get_local_size(0) + get_local_id(0);
  if (get_group_id(0) % 2 == 0)
    row(a, x, y, n, i);
  else
    column(a, x, z, n, i);
})";

enum class Manner { OneQueue, TwoQueues, HandFused };

struct Entrant {
  std::string method;
  std::string devices;
  test::PlainProgram program;
  Manner manner;
};

class Products {
public:
  /// The values are small whole numbers, so that every order of adding gives the same sums.
  explicit Products(std::size_t n) : n_(n), a_(n * n), x_(n), expected_(2 * n), found_(2 * n) {
    for (std::size_t i = 0; i < n; i++) x_[i] = float(i % 5);
    for (std::size_t i = 0; i < n; i++)
      for (std::size_t j = 0; j < n; j++) {
        const float value = a_[i * n + j] = float((i * 3 + j + i / 8) % 8);
        expected_[i] += value * x_[j];
        expected_[n + j] += value * x_[i];
      }
  }

  Contest contest(const std::vector<Entrant> &entrants) {
    Contest contest{
        .description = "A*x and A'*x, n = " + std::to_string(n_) + ", data in place",
        .check = [this] { return std::exchange(found_, std::vector<float>(2 * n_)) == expected_; },
        .warm_ups = 20,
        .seconds = 0.3,
        .parameter = std::to_string(n_)};
    for (const Entrant &entrant : entrants) contest.contenders.push_back(contender(entrant));
    return contest;
  }

private:
  static constexpr std::size_t group = 64;

  Contender contender(const Entrant &entrant) {
    const auto &[context, queue, program] = entrant.program;
    const std::size_t bytes = n_ * sizeof(float);
    const cl::Buffer a(context, CL_MEM_READ_ONLY, n_ * bytes), x(context, CL_MEM_READ_ONLY, bytes),
        y(context, CL_MEM_READ_WRITE, bytes), z(context, CL_MEM_READ_WRITE, bytes);
    queue.enqueueWriteBuffer(a, CL_TRUE, 0, n_ * bytes, a_.data());
    queue.enqueueWriteBuffer(x, CL_TRUE, 0, bytes, x_.data());
    const auto kernel = [&](const char *name, const auto &...rest) {
      cl::Kernel made(entrant.program.program, name);
      cl_uint index = 0;
      made.setArg(index++, a), made.setArg(index++, x);
      (made.setArg(index++, rest), ...);
      return made;
    };
    const cl_int n = cl_int(n_);
    const cl::CommandQueue first = queue;
    const cl::CommandQueue second =
        entrant.manner == Manner::TwoQueues ? cl::CommandQueue(context) : first;
    const auto run = [=, this, manner = entrant.manner, rows = kernel("rows", y, n),
                      columns = kernel("columns", z, n), both = kernel("both", y, n, z),
                      inputs = std::pair(a, x)] {
      if (manner == Manner::HandFused) {
        first.enqueueNDRangeKernel(both, cl::NullRange, 2 * n_, group);
      } else {
        first.enqueueNDRangeKernel(rows, cl::NullRange, n_, group);
        second.enqueueNDRangeKernel(columns, cl::NullRange, n_, group);
      }
      if (manner == Manner::TwoQueues) first.flush(), second.finish();
      first.finish();
    };
    return {.method = entrant.method,
            .devices = entrant.devices,
            .run = run,
            .prepare =
                [=] {
                  for (const cl::Buffer &output : {y, z})
                    first.enqueueFillBuffer(output, 0.0F, 0, bytes);
                  first.finish();
                },
            .collect =
                [=, this] {
                  first.enqueueReadBuffer(y, CL_TRUE, 0, bytes, found_.data());
                  first.enqueueReadBuffer(z, CL_TRUE, 0, bytes, found_.data() + n_);
                }};
  }

  std::size_t n_;
  std::vector<float> a_, x_, expected_, found_;
};

const Registration fusion("fusion", [](const Referee &referee) {
  const std::vector<Device> candidates = hardware();
  const auto gpu = std::ranges::find_if(candidates, is_gpu);
  const Device &device = gpu != candidates.end() ? *gpu : candidates[0];
  const test::PlainProgram plain(plain_handle(device), products_source, distinct_option());
  const std::string all = describe(devices());
  const std::vector<Entrant> entrants{
      {"plain OpenCL, one queue", device.name, plain, Manner::OneQueue},
      {"plain OpenCL, two queues", device.name, plain, Manner::TwoQueues},
      {"fused by hand", device.name, plain, Manner::HandFused},
      {"clcl, --fuse always", all, on_compound_device(products_source, {{"CLCL_FUSE", "always"}}),
       Manner::OneQueue},
      {"clcl, unmodified program", all, on_compound_device(products_source), Manner::OneQueue}};
  for (const std::size_t n :
       is_gpu(device) ? std::vector{1024, 4096, 8192} : std::vector{256, 1024})
    referee.hold(Products(n).contest(entrants));
});

} // namespace
} // namespace clcl::bench
