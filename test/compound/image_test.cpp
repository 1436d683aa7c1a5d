// Images of every type, and samplers.
#include "fixture.hpp"
#include "generated/random.hpp"

namespace clcl::test {
namespace {

const char *const image_source = R"(
#define ID ((int)get_global_id(0))
kernel void gather(global uint *out, sampler_t s, read_only image1d_t line,
                   read_only image1d_buffer_t buffer, read_only image1d_array_t lines,
                   read_only image2d_t plane, read_only image2d_array_t planes,
                   read_only image3d_t volume) {
  const int4 deep = (int4)(ID % 16, ID / 16 % 8, ID / 128, 0);
  const int2 flat = (int2)(ID % 32, ID / 32);
  out[ID] += read_imageui(line, s, ID).x + read_imageui(buffer, ID).x +
             read_imageui(lines, s, flat).x + read_imageui(plane, s, flat).x +
             read_imageui(planes, s, deep).x + read_imageui(volume, s, deep).x;
}
kernel void beyond(global uint *out, read_only image2d_t plane, sampler_t s) {
  out[ID] = read_imageui(plane, s, (int2)(32 + ID, 0)).x;
}
kernel void draw(write_only image2d_t plane, uint k) {
  write_imageui(plane, (int2)(ID % 32, ID / 32), (uint4)(k + ID));
})";

using Pixels = std::vector<cl_uint4>;
using Extent = std::array<std::size_t, 3>;

const cl::ImageFormat pixel_format(CL_RGBA, CL_UNSIGNED_INT32);

/// Pixels whose first channel counts from `first`.
Pixels counting_pixels(cl_uint first) {
  Pixels pixels(item_count);
  for (cl_uint4 &pixel : pixels) pixel.s[0] = first++;
  return pixels;
}

TEST(Images, OfEveryTypeAreReplicatedAndKeptCurrent) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(image_source);
    const cl::Context &context = bench.context;
    Pixels pixels = counting_pixels(1);
    constexpr cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
    const cl::Buffer backing(context, flags, item_count * sizeof(cl_uint4), pixels.data());
    const cl::Image1D line(context, flags, pixel_format, item_count, pixels.data());
    const cl::Image1DBuffer buffer(context, CL_MEM_READ_ONLY, pixel_format, item_count, backing);
    const cl::Image1DArray lines(context, flags, pixel_format, 32, 32, 0, pixels.data());
    const cl::Image2D plane(context, flags, pixel_format, 32, 32, 0, pixels.data());
    const cl::Image2DArray planes(context, flags, pixel_format, 8, 16, 8, 0, 0, pixels.data());
    const cl::Image3D volume(context, flags, pixel_format, 16, 8, 8, 0, 0, pixels.data());
    const cl::Sampler sampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
    const auto gathered = [&] {
      const cl::Buffer out = bench.buffer();
      bench.launch(program, "gather", {}, out, sampler, line, buffer, lines, plane, planes, volume);
      return bench.read(out);
    };
    EXPECT_EQ(gathered(), advanced(6, 6));

    pixels = counting_pixels(101);
    bench.queue.enqueueWriteBuffer(backing, CL_TRUE, 0, item_count * sizeof(cl_uint4),
                                   pixels.data());
    bench.queue.enqueueCopyBufferToImage(backing, volume, 0, {}, {16, 8, 8});
    bench.queue.enqueueCopyImage(volume, planes, {}, {}, {16, 8, 8});
    bench.queue.enqueueWriteImage(lines, CL_TRUE, {}, {32, 32, 1}, 0, 0, pixels.data());
    bench.queue.enqueueFillImage(plane, cl_uint4{{1000}}, {}, {32, 32, 1});
    EXPECT_EQ(gathered(), advanced(1 + 4 * 101 + 1000, 5));
  });
  EXPECT_EQ(report.at("gather").split_launches, 2U) << report.at("gather").reason;
}

TEST(Images, ASamplerKeepsItsModeOnEveryDevice) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(image_source);
    Pixels pixels = counting_pixels(1);
    const cl::Image2D plane(bench.context, CL_MEM_COPY_HOST_PTR, pixel_format, 32, 32, 0,
                            pixels.data());
    const cl::Buffer out = bench.buffer();
    for (const auto &[mode, value] :
         {std::pair{CL_ADDRESS_CLAMP_TO_EDGE, 32U}, {CL_ADDRESS_CLAMP, 0U}}) {
      const cl::Sampler sampler(bench.context, CL_FALSE, mode, CL_FILTER_NEAREST);
      EXPECT_EQ(sampler.getInfo<CL_SAMPLER_ADDRESSING_MODE>(), mode);
      bench.launch(program, "beyond", {}, out, plane, sampler);
      EXPECT_EQ(bench.read(out), Words(item_count, value));
    }
  });
  EXPECT_EQ(report.at("beyond").split_launches, 2U);
}

TEST(Images, AWrittenOneReachesPaddedHostMemoryWhenMapped) {
  const Report report = report_on([] {
    const Bench bench;
    constexpr std::size_t padded_row = 40;
    Pixels own(padded_row * 32, cl_uint4{{77}});
    const cl::Image2D plane(bench.context, CL_MEM_USE_HOST_PTR, pixel_format, 32, 32,
                            padded_row * sizeof(cl_uint4), own.data());
    bench.launch(bench.build(image_source), "draw", {}, plane, 5U);

    std::size_t row_pitch = 0;
    const Extent origin{2, 3, 0};
    auto *mapped = static_cast<cl_uint4 *>(bench.queue.enqueueMapImage(
        plane, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin, {30, 2, 1}, &row_pitch, nullptr));
    EXPECT_EQ(mapped, &own[3 * padded_row + 2]);
    EXPECT_EQ(row_pitch, padded_row * sizeof(cl_uint4));
    EXPECT_EQ(mapped[padded_row].s[0], 5 + 4 * 32 + 2);
    EXPECT_EQ(mapped[30].s[0], 77U);
    mapped[0].s[0] = 9;
    bench.queue.enqueueUnmapMemObject(plane, mapped);

    cl_uint4 pair[2];
    bench.queue.enqueueReadImage(plane, CL_TRUE, origin, {2, 1, 1}, 0, 0, pair);
    EXPECT_EQ(pair[0].s[0], 9U);
    EXPECT_EQ(pair[1].s[0], 5 + 3 * 32 + 3);
  });
  EXPECT_EQ(report.at("draw").split_launches, 1U);
}

// Boxes that end inside a row or a plane, of an image that several devices hold parts of.
TEST(Images, AreReadWrittenAndCopiedBoxByBox) {
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(R"(
      kernel void number(write_only image2d_array_t to, read_only image2d_array_t from) {
        const int i = get_global_id(0);
        const int4 at = (int4)(i % 10, i / 10 % 7, i / 10 / 7, 0);
        if (i < 10 * 7 * 13) write_imageui(to, at, read_imageui(from, at) * 3 + i);
      })");
    constexpr Extent whole{10, 7, 13};
    constexpr std::size_t count = 910;
    std::array<Pixels, 2> expected{counting_pixels(0), counting_pixels(5000)};
    std::vector<cl::Image2DArray> images;
    images.reserve(expected.size());
    for (Pixels &pixels : expected)
      images.emplace_back(bench.context, CL_MEM_COPY_HOST_PTR, pixel_format, whole[2], whole[0],
                          whole[1], 0, 0, pixels.data());
    const cl::Buffer between(bench.context, CL_MEM_READ_WRITE, count * sizeof(cl_uint4));
    Random random(1);
    for (int step = 0; step < 300; ++step) {
      const std::size_t in = random.below(2), out = 1 - in;
      Extent size = whole, from{}, to{};
      for (std::size_t d = 0; d < 3; ++d) {
        if (random.one_in(2)) size[d] = 1 + random.below(whole[d]);
        from[d] = random.below(whole[d] - size[d] + 1),
        to[d] = random.below(whole[d] - size[d] + 1);
      }
      const auto at = [&](std::size_t image, Extent origin, std::size_t i) -> cl_uint & {
        const std::size_t y = origin[1] + i / size[0] % size[1],
                          z = origin[2] + i / size[0] / size[1];
        return expected[image][(z * whole[1] + y) * whole[0] + origin[0] + i % size[0]].s[0];
      };
      Pixels box(size[0] * size[1] * size[2]);
      const std::size_t way = random.below(5);
      if (way == 0) {
        bench.launch(program, "number", {}, images[out], images[in]);
        for (std::size_t i = 0; i < count; ++i)
          expected[out][i].s[0] = expected[in][i].s[0] * 3 + i;
        continue;
      }
      if (way == 1) {
        bench.queue.enqueueCopyImage(images[in], images[out], from, to, size);
      } else if (way == 2) {
        bench.queue.enqueueCopyImageToBuffer(images[in], between, from, size, 0);
        bench.queue.enqueueCopyBufferToImage(between, images[out], 0, to, size);
      } else if (way == 3) {
        bench.queue.enqueueFillImage(images[out], cl_uint4{{cl_uint(step)}}, to, size);
      } else {
        bench.queue.enqueueReadImage(images[in], CL_TRUE, from, size, 0, 0, box.data());
        for (std::size_t i = 0; i < box.size(); ++i)
          ASSERT_EQ(box[i].s[0], at(in, from, i)) << "step " << step;
        bench.queue.enqueueWriteImage(images[out], CL_TRUE, to, size, 0, 0, box.data());
      }
      for (std::size_t i = 0; i < box.size(); ++i)
        at(out, to, i) = way == 3 ? step : at(in, from, i);
    }
  });
  EXPECT_GT(report.at("number").split_launches, 0U) << report.at("number").reason;
}

TEST(Images, AChainOfFiltersMovesOnlyHalos) {
  constexpr std::size_t rounds = 50, row = 8 * sizeof(cl_uint4);
  const Report report = report_on([] {
    const Bench bench;
    cl::Kernel kernel(bench.build(R"(
      kernel void sink(write_only image2d_t to, read_only image2d_t from, sampler_t edge) {
        const int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(to, at, read_imageui(from, edge, at - (int2)(0, 1)));
      })"),
                      "sink");
    Pixels pixels = counting_pixels(0);
    const cl::Sampler edge(bench.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
    cl::Image2D from(bench.context, CL_MEM_COPY_HOST_PTR, pixel_format, 8, 128, 0, pixels.data());
    cl::Image2D to(bench.context, CL_MEM_READ_WRITE, pixel_format, 8, 128);
    for (std::size_t i = 0; i < rounds; ++i, std::swap(from, to)) {
      kernel.setArg(0, to), kernel.setArg(1, from), kernel.setArg(2, edge);
      bench.queue.enqueueNDRangeKernel(kernel, {}, {8, 128}, {8, 2});
    }
    bench.queue.enqueueReadImage(from, CL_TRUE, {}, {8, 128, 1}, 0, 0, pixels.data());
    for (std::size_t i = 0; i < item_count; ++i)
      ASSERT_EQ(pixels[i].s[0], i < 8 * rounds ? i % 8 : i - 8 * rounds);
  });
  const KernelReport &sink = report.at("sink");
  EXPECT_EQ(sink.split_launches, rounds);
  EXPECT_LE(sink.bytes_moved, (128 + 2 * rounds * (sink.groups.size() - 1)) * row);
}

} // namespace
} // namespace clcl::test
