// The sequential algorithm, which traces in double precision and shares no code with the devices.
#pragma once

#include "scan.hpp"

namespace osem {

struct Segment {
  std::size_t voxel;
  double length;
};

/// The voxels that the event's line crosses. A voxel includes its lower faces only.
std::vector<Segment> trace(const Event &event, const Size &size);

Image reconstruct_sequentially(const Scan &scan, std::size_t iterations);

} // namespace osem
