#include "analysed.hpp"
#include "metadata/table.hpp"
#include "random_kernel.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

namespace clcl::test {
namespace {

constexpr std::uint64_t random_buffer_size = 1 << 16;
constexpr unsigned launches_per_kernel = 8;
constexpr unsigned kernels_per_file = 50;

/// How good the predictions were for the buffers that a launch really touched.
struct Tally {
  unsigned touched = 0;
  unsigned exact = 0;
  unsigned written = 0;
  unsigned surely_written = 0;
};

/// A buffer's real accesses. Those outside it are left out, as the prediction leaves them out.
metadata::Region bytes_of(const std::set<std::int64_t> &indices) {
  metadata::Region region;
  for (const std::int64_t index : indices)
    if (const std::uint64_t at = static_cast<std::uint64_t>(index) * 4; at < random_buffer_size)
      region |= metadata::Range{at, at + 4};
  return region;
}

metadata::Box choose_launch(std::mt19937_64 &random, Execution &execution) {
  metadata::Box box;
  execution.grid.dimensions = 2;
  for (unsigned d = 0; d < 2; ++d) {
    execution.grid.local[d] = 1 + random() % (d == 0 ? 8 : 3);
    box.first[d] = random() % 4;
    box.count[d] = 1 + random() % 3;
    execution.grid.groups[d] = box.first[d] + box.count[d] + random() % 3;
    constexpr std::uint64_t offsets[] = {3, 120, 250, 0x7ffffff8, 0xfffffff8};
    if (random() % 6 == 0) execution.grid.offset[d] = offsets[random() % std::size(offsets)];
  }
  constexpr std::int64_t odd[] = {0, -1, -5, 200, 256, INT32_MAX, INT32_MIN, 1L << 32, INT64_MAX};
  for (std::int64_t &scalar : execution.scalars)
    scalar = random() % 8 == 0 ? odd[random() % std::size(odd)] : 1 + random() % 40;
  return box;
}

std::shared_ptr<const metadata::Table> data_table() {
  std::array<int, 64> data{};
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = random_data(i);
  const auto bytes = std::as_bytes(std::span(data));
  return std::make_shared<metadata::Table>(std::vector(bytes.begin(), bytes.end()));
}

void check_launch(const RandomKernel &generated, const metadata::Kernel &kernel,
                  std::mt19937_64 &random, Tally &tally) {
  Execution execution;
  const metadata::Box box = choose_launch(random, execution);
  generated.run(execution, box);
  std::vector<std::int64_t> values(random_buffers + 1, random_buffer_size);
  values.insert(values.end(), execution.scalars.begin(), execution.scalars.end());
  std::vector<metadata::Argument> arguments = arguments_for(kernel, values);
  if (random() % 2 == 0) arguments[random_buffers].table = data_table();
  const auto footprints = evaluate(kernel, execution.grid, arguments, box);
  for (unsigned i = 0; i < random_buffers; ++i) {
    const metadata::Region read = bytes_of(execution.read[i]);
    const metadata::Region written = bytes_of(execution.written[i]);
    const metadata::Footprint &predicted = footprints[i];
    const auto context = [&] {
      const auto list = [](const auto &numbers) { return fmt::join(numbers, ","); };
      return fmt::format("p{} with scalars {}, groups {}, local {}, offset {}, box {} + {} in\n{}",
                         i, list(execution.scalars), list(execution.grid.groups),
                         list(execution.grid.local), list(execution.grid.offset), list(box.first),
                         list(box.count), generated.source);
    };
    ASSERT_TRUE(predicted.may_read.contains(read)) << context();
    ASSERT_TRUE(predicted.may_write.contains(written)) << context();
    if (execution.cut_short) continue;
    ASSERT_TRUE(written.contains(predicted.must_write)) << context();
    if (read.empty() && written.empty()) continue;
    ++tally.touched;
    tally.exact += predicted.may_read == read && predicted.may_write == written;
    tally.written += !written.empty();
    tally.surely_written += !predicted.must_write.empty();
  }
}

/// `RANDOM_KERNELS` in the environment asks for a longer run.
TEST(Soundness, RealAccessesOfRandomKernelsLieInTheirFootprints) {
  const char *asked = std::getenv("RANDOM_KERNELS");
  const std::uint64_t count = asked != nullptr ? std::stoull(asked) : 600;
  Tally tally;
  for (std::uint64_t first = 0; first < count; first += kernels_per_file) {
    std::vector<RandomKernel> generated;
    std::string source;
    for (unsigned i = 0; i < kernels_per_file; ++i)
      source += generated.emplace_back(random_kernel(first + i)).source;
    const std::vector<metadata::Kernel> kernels = analysed(source);
    ASSERT_EQ(kernels.size(), generated.size());
    for (unsigned i = 0; i < kernels_per_file; ++i) {
      std::mt19937_64 random(first + i);
      for (unsigned launch = 0; launch < launches_per_kernel; ++launch)
        ASSERT_NO_FATAL_FAILURE(check_launch(generated[i], kernels[i], random, tally));
    }
  }
  fmt::print("{} of {} footprints exact; {} of {} written ones have bytes that must be written\n",
             tally.exact, tally.touched, tally.surely_written, tally.written);
  // "Everything may be touched, nothing must be" would pass the checks above.
  EXPECT_GT(tally.exact, tally.touched / 2);
  EXPECT_GT(tally.surely_written, tally.written / 3);
}

} // namespace
} // namespace clcl::test
