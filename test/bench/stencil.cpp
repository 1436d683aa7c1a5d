// An iterated five-point stencil, where only halos need to move between the steps.
#include "by_hand.hpp"
#include "compound.hpp"
#include "workload.hpp"

#include <algorithm>
#include <optional>

namespace clcl::bench {
namespace {

constexpr std::size_t side = 2048, steps = 100, row_bytes = side * sizeof(float);
using Grid = std::vector<float>;

// The factors are powers of two, so every device rounds as the host does.
constexpr const char *stencil_source = R"(
  kernel void relax(global const float *in, global float *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1)
      out[i] = (4 * in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]) * 0.125f;
    else
      out[i] = in[i];
  })";

Grid relax_on_host(Grid in) {
  Grid out = in;
  for (std::size_t step = 0; step < steps; step++, in.swap(out))
    for (std::size_t y = 1; y < side - 1; y++)
      for (std::size_t i = y * side + 1; i < (y + 1) * side - 1; i++)
        out[i] = (4 * in[i] + in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) * 0.125F;
  return in;
}

/// The rows from `first` to `end` of the grid on one device, with a halo row for each neighbour.
class Strip {
public:
  explicit Strip(test::PlainProgram plain, std::size_t first = 0, std::size_t end = side)
      : plain_(std::move(plain)), first_(first), end_(end), top_(first - (first > 0)),
        height_(end + (end < side) - top_) {}

  /// Rows are counted in the whole grid.
  void write(std::size_t row, std::size_t rows, const float *from) const {
    plain_.queue.enqueueWriteBuffer(now_, CL_FALSE, (row - top_) * row_bytes, rows * row_bytes,
                                    from);
  }
  void read(std::size_t row, std::size_t rows, float *to) const {
    plain_.queue.enqueueReadBuffer(now_, CL_TRUE, (row - top_) * row_bytes, rows * row_bytes, to);
  }
  void load(const Grid &grid) const { write(top_, height_, &grid[top_ * side]); }
  void store(Grid &grid) const { read(first_, end_ - first_, &grid[first_ * side]); }

  void step(std::size_t rows = side) {
    kernel_.setArg(0, now_);
    kernel_.setArg(1, next_);
    kernel_.setArg(2, cl_int(side));
    kernel_.setArg(3, cl_int(height_));
    plain_.queue.enqueueNDRangeKernel(kernel_, cl::NullRange, {side, std::min(rows, height_)},
                                      {256, 1});
    std::swap(now_, next_);
  }

  /// The plain program.
  void run(const Grid &input, Grid &output) {
    load(input);
    for (std::size_t i = 0; i < steps; i++) step();
    store(output);
  }

  double rows_per_second(const Grid &input) {
    load(input);
    return pace([&](std::size_t rows) {
      for (std::size_t done = 0; done < rows; done += side) step(rows);
      plain_.queue.finish();
    });
  }

private:
  test::PlainProgram plain_;
  std::size_t first_, end_, top_, height_;
  cl::Buffer now_{plain_.context, CL_MEM_READ_WRITE, height_ *row_bytes};
  cl::Buffer next_{plain_.context, CL_MEM_READ_WRITE, height_ *row_bytes};
  cl::Kernel kernel_{plain_.program, "relax"};
};

test::PlainProgram build_stencil(const Device &device) {
  return {plain_handle(device), stencil_source, distinct_option()};
}

/// A strip and a thread for each device. They meet once a step.
class HaloExchange {
public:
  explicit HaloExchange(const Crew &crew)
      : bounds_(divide(side, crew.rates)), team_(crew.devices.size()) {
    for (std::size_t d = 0; d < crew.devices.size(); d++)
      strips_.emplace_back(build_stencil(crew.devices[d]), bounds_[d], bounds_[d + 1]);
  }

  void run(const Grid &input, Grid &output) {
    for (std::size_t step = 0; step < steps; step++)
      team_.run([&](std::size_t d) {
        Strip &strip = strips_[d];
        const std::size_t first = bounds_[d], end = bounds_[d + 1];
        if (step == 0) strip.load(input);
        if (step > 0 && first > 0) strip.write(first - 1, 1, edge(step - 1, first - 1));
        if (step > 0 && end < side) strip.write(end, 1, edge(step - 1, end));
        strip.step();
        if (step == steps - 1) return strip.store(output);
        if (first > 0) strip.read(first, 1, edge(step, first));
        if (end < side) strip.read(end - 1, 1, edge(step, end - 1));
      });
  }

private:
  /// Steps alternate between two places, so that a neighbour may still read the last one's rows.
  float *edge(std::size_t step, std::size_t row) { return &edges_[(step % 2 * side + row) * side]; }

  std::vector<std::size_t> bounds_;
  std::vector<Strip> strips_;
  Grid edges_ = Grid(2 * side * side);
  Team team_;
};

std::string describe_traffic(const Report &report, std::size_t runs) {
  const auto used = std::ranges::count_if(report.kernels.at(0).groups,
                                          [](std::uint64_t groups) { return groups > 0; });
  // At each border and step, two rows leave one device and enter another.
  const double needed = (2 * side + (used - 1) * steps * 4) * row_bytes;
  return describe_shares(report) + ", bytes moved " + fixed(report.bytes_moved / needed / runs, 3) +
         "x the grids in and out plus halos";
}

void measure_stencil(const Referee &referee) {
  Grid input(side * side), output(input.size());
  for (std::size_t i = 0; i < input.size(); i++) input[i] = 1 + i * i % 1021;
  const Grid expected = relax_on_host(input);
  const Crew crew = choose_crew(hardware(), [&](const Device &device) {
    return Strip(build_stencil(device)).rows_per_second(input);
  });
  Strip plain(build_stencil(crew.devices[crew.best]));
  HaloExchange by_hand(crew);

  const auto unmodified = [&](const std::string &method, const Variables &variables) {
    const ReportFile report;
    const auto strip = std::make_shared<std::optional<Strip>>(
        Strip(on_compound_device(stencil_source, report.request(variables))));
    return Contender{method, describe(devices()), [&, strip] { (*strip)->run(input, output); },
                     [strip, report](const Outcome &outcome) {
                       strip->reset();
                       return describe_traffic(report.read(), outcome.runs);
                     }};
  };
  referee.hold({"100 steps of a 5-point stencil on 2048 x 2048 floats, host to host",
                {{"plain OpenCL", crew.devices[crew.best].name, [&] { plain.run(input, output); }},
                 {"by hand", describe(crew.devices), [&] { by_hand.run(input, output); }},
                 unmodified("clcl, unmodified program", {}),
                 unmodified("the same, CLCL_IN_PLACE=0", {{"CLCL_IN_PLACE", "0"}})},
                [&] {
                  const bool right = output == expected;
                  std::ranges::fill(output, 0);
                  return right;
                }});
}

const Registration stencil("stencil", measure_stencil);

} // namespace
} // namespace clcl::bench
