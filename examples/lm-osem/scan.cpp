#include "scan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <random>

namespace osem {
namespace {

using Point = std::array<double, 3>;

/// The place at `within`, from 0 to 1 on each axis, in a voxel. The origin is the volume's centre.
Point place_in(const Size &size, std::size_t voxel, const Point &within = {0.5, 0.5, 0.5}) {
  Point place{};
  for (int axis = 0; axis < 3; voxel /= size[axis++])
    place[axis] = voxel % size[axis] + within[axis] - size[axis] / 2.0;
  return place;
}

/// An elliptic body with three hot spots and a cold one, in a volume that spans -1 to 1.
int activity(double x, double y, double z) {
  struct Spot {
    double x, y, radius;
    int activity;
  };
  static constexpr Spot spots[] = {
      {-0.42, -0.12, 0.24, 4}, {0.05, -0.42, 0.15, 4}, {-0.05, 0.4, 0.1, 4}, {0.42, 0.08, 0.26, 0}};
  const auto square = [](double value) { return value * value; };
  for (const Spot &spot : spots)
    if (square(x - spot.x) + square(y - spot.y) + square(z / 2) < square(spot.radius))
      return spot.activity;
  return square(x / 0.85) + square(y / 0.72) < 1 && std::abs(z) < 0.85;
}

/// An open cylinder around the volume, which detects every photon that meets it.
class Scanner {
public:
  explicit Scanner(const Size &size)
      : size_(size), radius_(0.6 * std::hypot(size[0], size[1])),
        half_length_(std::max(0.7 * size[2], radius_ / 2)) {}

  /// Nothing if a photon leaves through an end. `rise` is the sine of their angle to the xy plane.
  std::optional<Event> detect(const Point &place, double azimuth, double rise) const {
    const Point way = {std::cos(azimuth), std::sin(azimuth), rise / std::sqrt(1 - rise * rise)};
    const auto [ahead, behind] = reach(place, way);
    if (!(std::abs(place[2] + ahead * way[2]) <= half_length_ &&
          std::abs(place[2] - behind * way[2]) <= half_length_))
      return std::nullopt;
    Event event{};
    for (int axis = 0; axis < 3; axis++) {
      event.from[axis] = place[axis] - behind * way[axis] + size_[axis] / 2.0;
      event.to[axis] = place[axis] + ahead * way[axis] + size_[axis] / 2.0;
    }
    return event;
  }

  /// For each voxel, the probability that a decay is detected.
  Image sensitivity() const {
    constexpr int rings = 128;
    Image image(voxel_count(size_));
    const std::size_t slice = image.size() / size_[2];
    for (std::size_t first = 0; first < image.size(); first += slice) {
      // Within a slice, only the distance from the axis matters.
      std::array<double, rings> table{};
      for (int ring = 0; ring < rings; ring++)
        table[ring] = acceptance({ring * radius_ / rings, 0, place_in(size_, first)[2]});
      for (std::size_t voxel = first; voxel < first + slice; voxel++) {
        const auto [x, y, z] = place_in(size_, voxel);
        const double ring = std::sqrt(x * x + y * y) / radius_ * rings;
        const auto inner = std::size_t(ring);
        image[voxel] = std::lerp(table[inner], table[inner + 1], ring - inner);
      }
    }
    return image;
  }

private:
  /// The distances to the cylinder in the xy plane, along `way` and against it.
  std::array<double, 2> reach(const Point &place, const Point &way) const {
    const double along = place[0] * way[0] + place[1] * way[1];
    const double across = place[0] * way[1] - place[1] * way[0];
    const double half_chord = std::sqrt(radius_ * radius_ - across * across);
    return {half_chord - along, half_chord + along};
  }

  /// The share of all directions in which both photons meet the cylinder.
  double acceptance(const Point &place) const {
    constexpr int azimuths = 32;
    double sum = 0;
    for (int i = 0; i < azimuths; i++) {
      const double azimuth = (i + 0.5) * std::numbers::pi / azimuths;
      const auto [ahead, behind] = reach(place, {std::cos(azimuth), std::sin(azimuth), 0});
      const double steepest =
          std::min((half_length_ - place[2]) / ahead, (half_length_ + place[2]) / behind);
      sum += steepest / std::sqrt(1 + steepest * steepest);
    }
    return sum / azimuths;
  }

  Size size_;
  double radius_, half_length_;
};

} // namespace

Simulation simulate(const Size &size, std::size_t events, std::size_t subsets, std::uint64_t seed) {
  Image phantom(voxel_count(size));
  std::vector<std::uint32_t> sources; // Each voxel, once for each unit of its activity.
  for (std::size_t voxel = 0; voxel < phantom.size(); voxel++) {
    const auto [x, y, z] = place_in(size, voxel);
    const int units = activity(2 * x / size[0], 2 * y / size[1], 2 * z / size[2]);
    phantom[voxel] = units;
    sources.insert(sources.end(), units, voxel);
  }

  // The standard fixes this generator's numbers, but not those of its distributions.
  std::mt19937_64 random(seed);
  const auto uniform = [&] { return (random() >> 11) * 0x1p-53; };
  const Scanner scanner(size);
  Scan scan{size, std::vector<std::vector<Event>>(subsets), scanner.sensitivity()};
  for (std::vector<Event> &subset : scan.subsets) subset.reserve(events / subsets + 1);
  double decays = 0;
  for (std::size_t recorded = 0; recorded < events; decays++) {
    const std::size_t voxel = sources[random() % sources.size()];
    const Point place = place_in(size, voxel, {uniform(), uniform(), uniform()});
    const double azimuth = 2 * std::numbers::pi * uniform(), rise = 2 * uniform() - 1;
    if (const auto event = scanner.detect(place, azimuth, rise))
      scan.subsets[recorded++ % subsets].push_back(*event);
  }

  double total_sensitivity = 0;
  for (float &value : scan.normalisation) total_sensitivity += value, value = subsets / value;
  scan.first_guess = events / total_sensitivity;
  for (float &value : phantom) value *= decays / sources.size();
  return {std::move(scan), std::move(phantom)};
}

double relative_error(std::span<const float> image, const Image &truth) {
  double error = 0, norm = 0;
  for (std::size_t voxel = 0; voxel < truth.size(); voxel++) {
    const double value = truth[voxel], difference = image[voxel] - value;
    error += difference * difference;
    norm += value * value;
  }
  return std::sqrt(error / norm);
}

} // namespace osem
