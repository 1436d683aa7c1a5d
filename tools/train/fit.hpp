#pragma once

#include "train/measurements.hpp"

namespace clcl::train {

struct Fit {
  std::string model;  ///< The text of its file.
  std::string report; ///< The trees, the features' importances and the accuracies.
};

/// Forms the features as the runtime does, has `script` fit the trees, and checks that the runtime
/// gives scikit-learn's answer for every sample. Without `python`, looks for one that has it.
Fit fit(const Measurements &measurements, const std::filesystem::path &script,
        const std::string &python);

} // namespace clcl::train
