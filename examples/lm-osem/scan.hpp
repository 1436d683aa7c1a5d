// What a PET scanner records, and a simulation of one. Lengths are counted in voxels, from the
// corner of the volume.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace osem {

/// Voxels along x, y and z. The scanner's axis is z.
using Size = std::array<int, 3>;

inline std::size_t voxel_count(const Size &size) {
  return std::size_t(size[0]) * size[1] * size[2];
}

/// A value for each voxel, with x varying fastest.
using Image = std::vector<float>;

/// The two places where the photons of one decay were detected.
struct Event {
  std::array<float, 3> from, to;
};

/// All that a reconstruction may know.
struct Scan {
  Size size;
  std::vector<std::vector<Event>> subsets;
  /// One over the probability that a decay in the voxel shows up in a given subset.
  Image normalisation;
  /// The even activity that would explain the number of events.
  float first_guess = 0;
};

struct Simulation {
  Scan scan;
  /// The decays to be expected in each voxel: the image that a reconstruction should approach.
  Image phantom;
};

/// Lets a phantom decay inside a cylinder of detectors until `events` are recorded.
Simulation simulate(const Size &size, std::size_t events, std::size_t subsets, std::uint64_t seed);

/// The Euclidean distance between two images of one size, over the norm of `truth`.
double relative_error(std::span<const float> image, const Image &truth);

} // namespace osem
