// Both ray tracers of the example, the devices' and the sequential one, against geometry.
#include "support/plain_opencl.hpp"

#include <gtest/gtest.h>
#include <lm-osem/device_code.hpp>
#include <lm-osem/reference.hpp>

#include <cmath>
#include <numeric>
#include <random>

namespace osem {
namespace {

constexpr Size volume = {5, 4, 3};
constexpr std::size_t voxels = 60;

/// For each event, its length in each voxel.
using Rows = std::vector<Image>;

Rows trace_on_device(std::vector<Event> events) {
  static const auto *const plain = new clcl::test::PlainProgram(
      clcl::test::reference_device(clcl::test::plain_devices()), std::string(add_error_source) + R"(
        kernel void trace(global const Event *events, Size size, global float *rows) {
          const int voxels = size.x * size.y * size.z;
          global float *row = rows + get_global_id(0) * voxels;
          for (Ray ray = cast(events[get_global_id(0)], size); ray.at < ray.end;) {
            const int voxel = ray.voxel;
            const float length = advance(&ray);
            if (voxel >= 0 && voxel < voxels) row[voxel] += length; else row[0] = NAN;
          }
        })",
      "");
  Image all(events.size() * voxels);
  const cl::Buffer in(plain->queue, events.begin(), events.end(), true);
  const cl::Buffer out(plain->queue, all.begin(), all.end(), false);
  cl::CommandQueue queue = plain->queue;
  cl::KernelFunctor<cl::Buffer, Size, cl::Buffer>(plain->program, "trace")(
      cl::EnqueueArgs(queue, events.size(), 1), in, volume, out);
  cl::copy(queue, out, all.begin(), all.end());
  Rows rows;
  for (auto row = all.begin(); row != all.end(); row += voxels)
    rows.emplace_back(row, row + voxels);
  return rows;
}

Rows trace_on_host(const std::vector<Event> &events) {
  Rows rows(events.size(), Image(voxels));
  for (std::size_t i = 0; i < events.size(); i++)
    for (const auto &[voxel, length] : trace(events[i], volume)) rows[i].at(voxel) += length;
  return rows;
}

/// The length of the event's line inside the volume.
double chord(const Event &event) {
  double first = 0, last = 1, square = 0;
  for (int axis = 0; axis < 3; axis++) {
    const double from = event.from[axis], way = event.to[axis] - from;
    square += way * way;
    if (way == 0 && (from < 0 || from >= volume[axis])) return 0;
    if (way == 0) continue;
    first = std::max(first, ((way > 0 ? 0 : volume[axis]) - from) / way);
    last = std::min(last, ((way > 0 ? volume[axis] : 0) - from) / way);
  }
  return std::max(0.0, last - first) * std::sqrt(square);
}

void expect_agreement(const std::vector<Event> &events, double tolerance) {
  const Rows device = trace_on_device(events), host = trace_on_host(events);
  for (std::size_t i = 0; i < events.size(); i++) {
    const auto ray = [&] {
      return testing::PrintToString(std::pair(events[i].from, events[i].to));
    };
    for (const Rows *rows : {&device, &host})
      ASSERT_NEAR(std::reduce((*rows)[i].begin(), (*rows)[i].end()), chord(events[i]), tolerance)
          << ray();
    for (std::size_t voxel = 0; voxel < voxels; voxel++)
      ASSERT_NEAR(device[i][voxel], host[i][voxel], tolerance) << ray() << " in voxel " << voxel;
  }
}

TEST(Siddon, ARayAlongAnEdgeBelongsToTheVoxelsAbove) {
  Image row(voxels);
  std::fill_n(row.begin() + (2 * 4 + 1) * 5, 5, 1);
  const std::vector<Event> events = {{{-3, 1, 2}, {13, 1, 2}}, {{13, 1, 2}, {-3, 1, 2}}};
  EXPECT_EQ(trace_on_device(events), Rows(2, row));
  EXPECT_EQ(trace_on_host(events), Rows(2, row));
}

// These run along axes, faces and edges, through corners, past the volume, or have no length.
TEST(Siddon, RaysBetweenThePointsOfALattice) {
  std::vector<std::array<float, 3>> points;
  for (const float x : {-1.0, 0.0, 2.0, 2.5, 5.0, 6.0})
    for (const float y : {-1.0, 0.0, 2.0, 4.0, 5.0})
      for (const float z : {-1.0, 0.0, 1.5, 3.0, 4.0}) points.push_back({x, y, z});
  std::vector<Event> events;
  for (const auto &from : points)
    for (const auto &to : points) events.push_back({from, to});
  expect_agreement(events, 1e-5);
}

TEST(Siddon, RandomRays) {
  std::mt19937 random;
  std::uniform_real_distribution<float> place(-4, 9);
  std::vector<Event> events(20000);
  for (Event &event : events)
    for (int axis = 0; axis < 3; axis++)
      event.from[axis] = place(random), event.to[axis] = place(random);
  expect_agreement(events, 1e-4);
}

TEST(Siddon, RaysThatAreAlmostParallelToAFace) {
  std::vector<Event> events;
  for (const float tilt : {1e-3F, 1e-10F, 1e-30F, -1e-3F, -1e-10F, -1e-30F})
    events.push_back({{-2, -tilt, 1.5}, {7, tilt, 1.5}});
  expect_agreement(events, 1e-5);
}

TEST(Siddon, EventsThatAreNotFiniteCrossNothing) {
  EXPECT_EQ(trace_on_device({{{NAN, 1, 1}, {9, 2, 2}},
                             {{-1, 1, 1}, {INFINITY, 2, 2}},
                             {{1, -INFINITY, 1}, {1, INFINITY, 1}}}),
            Rows(3, Image(voxels)));
}

// The simulation and the sensitivity are worked out separately, so each tests the other.
TEST(Scan, TheSensitivityExplainsTheNumberOfEvents) {
  for (const Size &size : {Size{20, 16, 6}, Size{6, 6, 30}}) {
    const auto [scan, phantom] = simulate(size, 100'000, 2, 7);
    double expected = 0;
    for (std::size_t voxel = 0; voxel < phantom.size(); voxel++)
      expected += phantom[voxel] / scan.normalisation[voxel];
    EXPECT_NEAR(expected / scan.subsets[0].size(), 1, 0.01);
  }
}

} // namespace
} // namespace osem
