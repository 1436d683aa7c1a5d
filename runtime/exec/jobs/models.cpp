#include "exec/jobs/models.hpp"

#include "exec/system/mutex.hpp"
#include "exec/system/text.hpp"

#include <cstring>
#include <fmt/core.h>
#include <map>

namespace clcl::exec {
namespace {

constexpr std::string_view default_model =
#include "default_model.inc"
    ;

std::shared_ptr<const plan::Models> read_models(const std::filesystem::path &path, bool named) {
  try {
    if (const auto text = read_file(path)) return std::make_shared<plan::Models>(*text);
    if (named || (errno != ENOENT && errno != ENOTDIR))
      throw std::invalid_argument(std::strerror(errno));
  } catch (const std::invalid_argument &error) {
    warn(fmt::format("using the default model instead of {}: {}", path.c_str(), error.what()));
  }
  return std::make_shared<plan::Models>(default_model);
}

} // namespace

std::filesystem::path model_path(const Settings &settings) {
  if (!settings.model.empty()) return settings.model;
  const std::filesystem::path folder = user_folder("XDG_DATA_HOME", ".local/share");
  return folder.empty() ? folder : folder / "model.json";
}

std::shared_ptr<const plan::Models> load_models(const Settings &settings) {
  struct Loaded {
    Mutex mutex;
    std::map<std::filesystem::path, std::shared_ptr<const plan::Models>> by_path GUARDED_BY(mutex);
  };
  // Never destroyed, since programs launch kernels from static destructors.
  static auto *const loaded = new Loaded;
  const std::filesystem::path path = model_path(settings);
  const Lock lock(loaded->mutex);
  std::shared_ptr<const plan::Models> &models = loaded->by_path[path];
  if (!models) models = read_models(path, !settings.model.empty());
  return models;
}

} // namespace clcl::exec
