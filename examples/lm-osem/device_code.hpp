// The OpenCL C of the reconstruction. The last function of each text is the one to call.
#pragma once

namespace osem {

/// Adds one event's part to the error image.
inline constexpr const char *add_error_source = R"(
typedef struct { float from[3], to[3]; } Event;
typedef struct { int x, y, z; } Size;

// Siddon's algorithm in its incremental form. Places on a ray are distances from its start.
typedef struct {
  float3 plane; // On each axis, the next one to cross.
  float3 next;  // Where the ray crosses it.
  float3 from, scale, step;
  int3 stride;
  float at, end;
  int voxel;
} Ray;

float least(float3 v) { return min(min(v.x, v.y), v.z); }

// `at` is not before `end` if the ray misses the volume. A voxel includes its lower faces only.
Ray cast(Event event, Size size) {
  const float3 from = (float3)(event.from[0], event.from[1], event.from[2]);
  const float3 way = (float3)(event.to[0], event.to[1], event.to[2]) - from;
  const float3 sides = (float3)(size.x, size.y, size.z);
  const float total = sqrt(dot(way, way));
  const int3 parallel = !isfinite(total / way), strides = (int3)(1, size.x, size.x * size.y);
  Ray ray;
  ray.from = from;
  ray.scale = parallel ? (float3)INFINITY : total / way;

  // `advance` rounds the same way, so the ray ends before it could step out of the volume.
  const float3 low = (0 - from) * ray.scale, high = (sides - from) * ray.scale;
  ray.at = max(0.0f, -least(parallel ? (float3)0 : -min(low, high)));
  ray.end = min(total, least(parallel ? (float3)total : max(low, high)));
  if (!isfinite(total) || any(parallel & ((from < 0) | (from >= sides)))) ray.at = ray.end = 0;

  const float3 cell = floor(clamp(from + ray.at / ray.scale, (float3)0, sides - 1));
  const int3 rises = ray.scale > 0, offset = convert_int3(cell) * strides;
  ray.voxel = offset.x + offset.y + offset.z;
  ray.step = rises ? (float3)1 : (float3)-1;
  ray.stride = rises ? strides : -strides;
  ray.plane = rises ? cell + 1 : cell;
  ray.next = (ray.plane - from) * ray.scale;
  return ray;
}

// Moves on to the next voxel, and returns the ray's length in the one that it leaves.
float advance(Ray *ray) {
  const float start = ray->at, place = min(least(ray->next), ray->end);
  const int3 crosses = ray->next <= place, jump = crosses & ray->stride;
  const float3 plane = ray->plane + ray->step;
  ray->voxel += jump.x + jump.y + jump.z;
  ray->next = crosses ? (plane - ray->from) * ray->scale : ray->next;
  ray->plane = crosses ? plane : ray->plane;
  ray->at = max(start, place);
  return ray->at - start;
}

void add_atomically(global float *sum, float term) {
  volatile global int *bits = (volatile global int *)sum;
  int old, seen = *bits;
  do {
    old = seen;
    seen = atomic_cmpxchg(bits, old, as_int(as_float(old) + term));
  } while (seen != old);
}

// Tracing twice needs no memory for the path, so every event can have a work-item of its own.
void add_error(Event event, Size size, global const float *image, global float *error) {
  const Ray start = cast(event, size);
  float expected = 0;
  for (Ray ray = start; ray.at < ray.end;) {
    const float activity = image[ray.voxel];
    expected += activity * advance(&ray);
  }
  if (expected < 1e-20f) return; // The sums of the weights must stay finite.
  const float weight = 1 / expected;
  for (Ray ray = start; ray.at < ray.end;) {
    global float *sum = error + ray.voxel;
    add_atomically(sum, weight * advance(&ray));
  }
})";

inline constexpr const char *add_source = "float add(float a, float b) { return a + b; }";

/// Makes up for the decays that the scanner misses.
inline constexpr const char *normalise_source = R"(
float normalise(float error, float normalisation) { return error * normalisation; })";

/// A voxel's next estimate. One that no event of the subset has crossed keeps its value.
inline constexpr const char *update_source = R"(
float update(float activity, float error) { return error > 0 ? activity * error : activity; })";

} // namespace osem
