// Finds the trained models.
#pragma once

#include "exec/system/settings.hpp"
#include "plan/models.hpp"

namespace clcl::exec {

/// Where the user's own models belong: `CLCL_MODEL`, or else `clcl/model.json` in the XDG data
/// folder. Empty if there is no such folder.
std::filesystem::path model_path(const Settings &settings);

/// The user's models, or else those that come with clcl. A process reads each file once, and warns
/// if it cannot be used. Never null. Thread-safe.
std::shared_ptr<const plan::Models> load_models(const Settings &settings);

} // namespace clcl::exec
