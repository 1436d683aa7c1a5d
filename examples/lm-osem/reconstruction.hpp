// List-mode OSEM on all devices: all of its host code.
#pragma once

#include "device_code.hpp"
#include "scan.hpp"

#include <clcl/skeletons.hpp>

namespace osem {

struct Reconstruction {
  explicit Reconstruction(const Scan &scan) : scan(scan) {
    for (const std::vector<Event> &events : scan.subsets) subsets.emplace_back(events);
  }

  /// Improves the image with one subset's events, which are distributed in blocks.
  void refine(const clcl::Vector<Event> &events) {
    image.set_distribution(clcl::Distribution::copy());
    error.set_distribution(clcl::Distribution::copy());
    error.fill(0);
    add_errors(events, scan.size, image, error);

    image.set_distribution(clcl::Distribution::block());
    error.set_distribution(clcl::Distribution::block(), add_source);
    normalise.into(error, error, normalisation);
    update.into(image, image, error);
  }

  const Scan &scan;
  std::vector<clcl::Vector<Event>> subsets;
  const clcl::Vector<float> normalisation{scan.normalisation};
  clcl::Vector<float> image = clcl::Vector<float>(normalisation.size(), scan.first_guess);
  clcl::Vector<float> error = image;
  const clcl::Map<void(Event)> add_errors{add_error_source};
  const clcl::Zip<float(float, float)> normalise{normalise_source}, update{update_source};
};

} // namespace osem
