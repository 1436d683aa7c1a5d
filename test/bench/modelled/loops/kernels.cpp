// The loops' kernels. No modelled GPU runs them, but clcl plans from their footprints.
#include "loop.hpp"

#include <cmath>
#include <map>
#include <set>

namespace clcl::modelled {
namespace {

/// What follows each kernel's name. One-dimensional groups have 256 work-items.
const std::map<std::string, const char *> definitions = {
    {"stencil", R"((global float *next, global const float *last, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
  float value = last[at];
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1)
    value = 0.2f * (value + last[at - width] + last[at - 1] + last[at + 1] + last[at + width]);
  next[at] = value;
})"},
    {"axpy", R"((global float *y, global const float *x, float factor) {
  int at = get_global_id(0);
  y[at] = mad(factor, x[at], y[at]);
})"},
    {"attract", R"((global float4 *next, global const float4 *last, int count) {
  float4 self = last[get_global_id(0)];
  float3 force = 0;
  for (int other = 0; other < count; ++other) {
    float3 apart = last[other].xyz - self.xyz;
    float inverse = rsqrt(dot(apart, apart) + 0.01f);
    force += apart * (last[other].w * inverse * inverse * inverse);
  }
  next[get_global_id(0)] = (float4)(self.xyz + 0.001f * force, self.w);
})"},
    {"sum_groups", R"((global float *sums, global const float *values) {
  local float tree[256];
  int lane = get_local_id(0);
  tree[lane] = fabs(values[get_global_id(0)]);
  for (int reach = 128; reach != 0; reach >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < reach) tree[lane] += tree[lane + reach];
  }
  if (lane == 0) sums[get_group_id(0)] = tree[0];
})"},
    {"sum_all", R"((global float *total, global const float *sums, int count) {
  local float lanes[256];
  int lane = get_local_id(0);
  float sum = 0;
  for (int at = lane; at < count; at += 256) sum += sums[at];
  lanes[lane] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane != 0) return;
  for (int other = 1; other < 256; ++other) sum += lanes[other];
  total[get_group_id(0)] = sum;
})"},
    {"magnetic", R"((global float *hx, global float *hy, global const float *ez, int width,
    int height) {
  int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
  if (y < height - 1) hx[at] -= 0.5f * (ez[at + width] - ez[at]);
  if (x < width - 1) hy[at] += 0.5f * (ez[at + 1] - ez[at]);
})"},
    {"electric", R"((global float *ez, global const float *hx, global const float *hy, int width) {
  int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
  if (x > 0 && y > 0) ez[at] += 0.5f * (hy[at] - hy[at - 1] - hx[at] + hx[at - width]);
})"},
    {"multiply", R"((global float *product, global const float *matrix, global const float *vector,
    int width) {
  int row = get_global_id(0);
  float sum = 0;
  for (int x = 0; x < width; ++x) sum += matrix[row * width + x] * vector[x];
  product[row] = sum;
})"},
    {"sweep_rows", R"((global float *grid, int width) {
  int y = get_global_id(0);
  float carried = 0;
  for (int x = 0; x < width; ++x)
    grid[y * width + x] = carried = 0.5f * (carried + grid[y * width + x]);
})"},
    {"sweep_columns", R"((global float *grid, int width, int height) {
  int x = get_global_id(0);
  float carried = 0;
  for (int y = 0; y < height; ++y)
    grid[y * width + x] = carried = 0.5f * (carried + grid[y * width + x]);
})"},
    {"blur", R"((write_only image2d_t next, read_only image2d_t last, int radius) {
  const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int y = -radius; y <= radius; ++y)
    for (int x = -radius; x <= radius; ++x) sum += read_imagef(last, edge, at + (int2)(x, y));
  write_imagef(next, at, sum / ((2 * radius + 1) * (2 * radius + 1)));
})"},
    {"warp", R"((write_only image2d_t next, read_only image2d_t last) {
  const sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float2 place = (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(next));
  write_imagef(next, at, read_imagef(last, smooth, place * 0.998f + 0.001f));
})"},
    // It stores the result of an atomic, so all its work-groups must run on one device.
    {"list_outliers", R"((global int *list, global int *count, global const float *values,
    int room) {
  int at = get_global_id(0);
  if (values[at] <= 1e30f) return;
  uint place = atomic_inc(count);
  if (place < room) list[place] = at ^ place;
})"},
};

} // namespace

std::string timed_name(const Launch &launch) {
  const double femtoseconds = launch.microseconds * 1e9 / (launch.global[0] * launch.global[1]);
  return launch.kernel + "_takes_" + std::to_string(std::llround(femtoseconds)) + "fs";
}

std::string program_source(const Loop &loop) {
  std::string source;
  std::set<std::string> defined;
  for (const Action &action : loop.step)
    if (const auto *launch = std::get_if<Launch>(&action))
      if (const auto [name, is_new] = defined.insert(timed_name(*launch)); is_new)
        source += "kernel void " + *name + definitions.at(launch->kernel) + "\n\n";
  return source;
}

} // namespace clcl::modelled
