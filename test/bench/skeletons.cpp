// The skeletons on each device alone, with resident data.
#include "boost_compute.hpp"
#include "by_hand.hpp"
#include "workload.hpp"

#include <clcl/skeletons.hpp>

#include <algorithm>
#include <set>

namespace clcl::bench {
namespace {

constexpr const char *add_floats = "float add(float a, float b) { return a + b; }";
/// Each check reads this many elements from the end of the output.
constexpr std::size_t sample_size = 4096;

/// Fetches only the sample, and spoils it for the next run.
template <class C> std::vector<float> take_sample(C &out, std::size_t rows, std::size_t count) {
  C end = out.slice(rows - count, count);
  const C copy = end;
  end.fill(-1);
  return {copy.begin(), copy.end()};
}

/// Map, zip, reduce and scan beside Boost.Compute and the driver's own copy.
class Streams {
public:
  Streams(const Referee &referee, const Device &device)
      : referee_(referee), device_(device), count_(is_gpu(device) ? 64 << 20 : 16 << 20),
        context_({device}), x_(count_, context_), y_(count_, context_), out_(count_, context_),
        plain_(plain_handle(device)), queue_(plain_, plain_handle(device)) {
    for (std::size_t i = 0; i < count_; ++i) x_[i] = x(i), y_[i] = y(i);
    buffers_ = {cl::Buffer(queue_, x_.cbegin(), x_.cend(), false),
                cl::Buffer(queue_, y_.cbegin(), y_.cend(), false),
                cl::Buffer(plain_, CL_MEM_READ_WRITE, count_ * sizeof(float))};
  }

  void measure() {
    const BoostCompute boost{queue_(), buffers_[0](), buffers_[1](), buffers_[2](), count_};
    const Map<float(float)> affine("float affine(float x) { return 2 * x + 1; }");
    const Zip<float(float, float)> add(add_floats);
    const Reduce<float> sum(add_floats);
    const Scan<float> sums(add_floats);
    hold(
        "map", 2, [&] { boost.map(); }, [&] { affine.into(out_, x_); },
        [](std::size_t i) { return 2 * x(i) + 1; });
    hold(
        "zip", 3, [&] { boost.zip(); }, [&] { add.into(out_, x_, y_); },
        [](std::size_t i) { return x(i) + y(i); });
    hold(
        "reduce", 1, [&] { total_ = boost.reduce(); }, [&] { total_ = sum(x_); }, {});
    // With one compute unit, Boost.Compute 1.74 scans only the first half.
    std::function<void()> boost_scan;
    if (plain_handle(device_).getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>() > 1)
      boost_scan = [&] { boost.scan(); };
    hold(
        "scan", 2, boost_scan, [&] { sums.into(out_, x_); }, prefix);
  }

private:
  // Sums of these are exact in any order.
  static float x(std::size_t i) { return i % 8 == 0 ? 1 : 0; }
  static float y(std::size_t i) { return float(i % 5); }
  static float prefix(std::size_t i) { return float((i >> 3) + 1); }
  using Formula = float (*)(std::size_t);

  std::vector<float> plain_sample() {
    constexpr std::size_t bytes = sample_size * sizeof(float);
    const std::size_t offset = count_ * sizeof(float) - bytes;
    std::vector<float> sample(sample_size);
    queue_.enqueueReadBuffer(buffers_[2], CL_TRUE, offset, bytes, sample.data());
    queue_.enqueueFillBuffer(buffers_[2], -1.0F, offset, bytes);
    queue_.finish();
    return sample;
  }

  /// Without a formula, the result is the total.
  bool follows(const std::vector<float> &sample, Formula formula) {
    if (formula == nullptr) return std::exchange(total_, -1) == prefix(count_ - 1);
    for (std::size_t i = 0; i < sample.size(); ++i)
      if (sample[i] != formula(count_ - sample.size() + i)) return false;
    return true;
  }

  /// `arrays` is how many must be read or written; a copy has two.
  void hold(const std::string &name, int arrays, const std::function<void()> &boost,
            const std::function<void()> &skeleton, Formula formula) {
    const std::size_t calls = is_gpu(device_) ? 20 : 2;
    const auto repeat = [&](const std::function<void()> &call, bool plain) {
      return [=, this] {
        for (std::size_t i = 0; i < calls; ++i) {
          call();
          plain ? void(queue_.finish()) : context_.finish();
        }
      };
    };
    const auto copy = [&] {
      queue_.enqueueCopyBuffer(buffers_[0], buffers_[2], 0, 0, count_ * sizeof(float));
    };
    const auto share = [&](const Outcome &outcome) {
      return fixed(50 * arrays * outcome.speed_up, 0) + "% of copy bandwidth";
    };
    bool right = false;
    double boost_speed = 0;
    Contest contest{.description = name + " on " + std::to_string(count_ >> 20) +
                                   " Mi floats, each call awaited",
                    .check = [&] { return right; },
                    .warm_ups = 2,
                    .seconds = 0.3,
                    .operations = calls,
                    .parameter = name};
    contest.contenders.push_back({.method = "the driver's copy",
                                  .devices = device_.name,
                                  .run = repeat(copy, true),
                                  .collect = [&] { right = follows(plain_sample(), x); }});
    const auto boost_note = [&](const Outcome &outcome) {
      boost_speed = outcome.speed_up;
      return share(outcome);
    };
    if (boost)
      contest.contenders.push_back({.method = "Boost.Compute",
                                    .devices = device_.name,
                                    .run = repeat(boost, true),
                                    .note = boost_note,
                                    .collect = [&] { right = follows(plain_sample(), formula); }});
    const auto note = [&](const Outcome &outcome) {
      return share(outcome) +
             (boost ? ", " + fixed(outcome.speed_up / boost_speed, 2) + "x Boost.Compute" : "");
    };
    contest.contenders.push_back(
        {.method = "clcl",
         .devices = device_.name,
         .run = repeat(skeleton, false),
         .note = note,
         .collect = [&] { right = follows(take_sample(out_, count_, sample_size), formula); }});
    referee_.hold(contest);
  }

  const Referee &referee_;
  Device device_;
  std::size_t count_;
  Context context_;
  Vector<float> x_, y_, out_;
  cl::Context plain_;
  cl::CommandQueue queue_;
  std::vector<cl::Buffer> buffers_;
  float total_ = -1;
};

/// Times `skeleton(inputs...)` with and without tiles. `last_row(j)` is what it should end with.
template <class Skeleton, class... Inputs>
void compare_tiles(const Referee &referee, const Device &device, const std::string &name,
                   Skeleton skeleton, const std::function<float(std::size_t)> &last_row,
                   const Matrix<float> &first, const Inputs &...others) {
  Matrix<float> out(first.context());
  const auto contender = [&](const char *method, Tuning tuning) {
    return Contender{method, device.name, [&, tuning] {
                       skeleton.tune(tuning);
                       skeleton.into(out, first, others...);
                       out.context().finish();
                     }};
  };
  Contest contest{.description = name,
                  .contenders = {contender("untiled", {true, false}),
                                 contender("tiled", {true, true}), contender("default", {})},
                  .warm_ups = 2,
                  .seconds = 0.2,
                  .parameter = name};
  contest.check = [&] {
    const std::vector<float> row = take_sample(out, out.rows(), 1);
    for (std::size_t j = 0; j < row.size(); j += 61)
      if (row[j] != last_row(j)) return false;
    return true;
  };
  referee.hold(contest);
}

Matrix<float> small_numbers(std::size_t side, const Context &context) {
  Matrix<float> matrix(side, side, context);
  std::ranges::generate(matrix, [i = 0U]() mutable { return float(i++ % 7); });
  return matrix;
}

void measure_tiles(const Referee &referee, const Device &device) {
  const Context context({device});
  const Matrix<float> image = small_numbers(is_gpu(device) ? 8192 : 1024, context);
  const int last = int(image.rows()) - 1;
  for (const int radius : {1, 3}) {
    const MapOverlap<float(float)> box("#define R " + std::to_string(radius) + R"(
      float box(const float *p) {
        float sum = 0;
        for (int y = -R; y <= R; ++y)
          for (int x = -R; x <= R; ++x) sum += at(p, y, x);
        return sum;
      })",
                                       radius, nearest);
    const auto expected = [&](std::size_t j) {
      float sum = 0;
      for (int y = -radius; y <= radius; ++y)
        for (int x = -radius; x <= radius; ++x)
          sum += image(std::min(last + y, last), std::clamp(int(j) + x, 0, last));
      return sum;
    };
    compare_tiles(referee, device,
                  "map-overlap of radius " + std::to_string(radius) + ", side " +
                      std::to_string(image.rows()),
                  box, expected, image);
  }

  const Matrix<float> rows = small_numbers(is_gpu(device) ? 2048 : 384, context);
  const AllPairs<float(float, float)> dots(
      Zip<float(float, float)>("float times(float a, float b) { return a * b; }"),
      Reduce<float>(add_floats));
  const auto dot = [&](std::size_t j) {
    float sum = 0;
    for (std::size_t k = 0; k < rows.columns(); ++k) sum += rows(rows.rows() - 1, k) * rows(j, k);
    return sum;
  };
  compare_tiles(referee, device, "all-pairs dot products, side " + std::to_string(rows.rows()),
                dots, dot, rows, rows);
}

void measure_skeletons(const Referee &referee) {
  std::vector<Device> present = hardware();
  std::ranges::stable_partition(present, is_gpu);
  std::set<std::string> seen;
  for (const Device &device : present) {
    if (!seen.insert(device.name).second) continue;
    Streams(referee, device).measure();
    if (seen.size() == 1) measure_tiles(referee, device);
  }
}

const Registration skeletons_workload("skeletons", measure_skeletons);

} // namespace
} // namespace clcl::bench
