#include "reference.hpp"

#include <algorithm>
#include <cmath>

namespace osem {

// Siddon's first form: merge the places where the line meets the three families of planes. Each
// piece between two of them lies in the voxel that holds its middle.
std::vector<Segment> trace(const Event &event, const Size &size) {
  std::array<double, 3> way{};
  std::vector<double> cuts = {0, 1};
  for (int axis = 0; axis < 3; axis++) {
    way[axis] = double(event.to[axis]) - event.from[axis];
    if (way[axis] == 0) continue;
    const std::size_t merged = cuts.size();
    for (int i = 0; i <= size[axis]; i++) {
      const double plane = way[axis] > 0 ? i : size[axis] - i;
      const double cut = (plane - event.from[axis]) / way[axis];
      if (cut > 0 && cut < 1) cuts.push_back(cut);
    }
    std::ranges::inplace_merge(cuts, cuts.begin() + merged);
  }

  const double length = std::hypot(way[0], way[1], way[2]);
  std::vector<Segment> path;
  path.reserve(cuts.size());
  for (std::size_t i = 1; i < cuts.size(); i++) {
    Segment segment{0, (cuts[i] - cuts[i - 1]) * length};
    bool inside = segment.length > 0;
    for (int axis = 2; axis >= 0 && inside; axis--) {
      const double middle = event.from[axis] + (cuts[i - 1] + cuts[i]) / 2 * way[axis];
      inside = middle >= 0 && middle < size[axis];
      if (inside) segment.voxel = segment.voxel * size[axis] + std::size_t(middle);
    }
    if (inside) path.push_back(segment);
  }
  return path;
}

Image reconstruct_sequentially(const Scan &scan, std::size_t iterations) {
  Image image(voxel_count(scan.size), scan.first_guess);
  for (std::size_t iteration = 0; iteration < iterations; iteration++)
    for (const std::vector<Event> &subset : scan.subsets) {
      std::vector<double> error(image.size());
      for (const Event &event : subset) {
        const std::vector<Segment> path = trace(event, scan.size);
        double expected = 0;
        for (const auto &[voxel, length] : path) expected += image[voxel] * length;
        if (expected > 0)
          for (const auto &[voxel, length] : path) error[voxel] += length / expected;
      }
      for (std::size_t voxel = 0; voxel < image.size(); voxel++)
        if (error[voxel] > 0) image[voxel] *= error[voxel] * scan.normalisation[voxel];
    }
  return image;
}

} // namespace osem
