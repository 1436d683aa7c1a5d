#include "exec/drivers/favourite.hpp"

#include "exec/system/cache.hpp"

#include <algorithm>

namespace clcl::exec {

SiblingGpus::SiblingGpus(cl_device_id gpu) {
  const auto platform = device_info<cl_platform_id>(gpu, CL_DEVICE_PLATFORM);
  const auto list = driver(gpu).clGetDeviceIDs;
  cl_uint count = 0;
  if (list(platform, CL_DEVICE_TYPE_GPU, 0, nullptr, &count) != CL_SUCCESS || count < 2) return;
  gpus_.resize(count);
  if (list(platform, CL_DEVICE_TYPE_GPU, count, gpus_.data(), nullptr) != CL_SUCCESS) gpus_.clear();
  for (cl_device_id one : gpus_) key_ += '\n' + device_info<std::string>(one, CL_DEVICE_NAME);
}

cl_device_id SiblingGpus::favourite(const Settings &settings) const {
  const auto stored = Cache(settings, Cache::Kind::Timings).load(key_);
  for (std::size_t i = 0; i < gpus_.size(); ++i)
    if (stored == std::to_string(i)) return gpus_[i];
  return nullptr;
}

void SiblingGpus::favour(const Settings &settings, cl_device_id gpu) const {
  if (const auto place = std::ranges::find(gpus_, gpu); place != gpus_.end())
    Cache(settings, Cache::Kind::Timings).store(key_, std::to_string(place - gpus_.begin()));
}

cl_device_id favourite_or(cl_device_id gpu) try {
  const SiblingGpus siblings(gpu);
  cl_device_id favourite = siblings.several() ? siblings.favourite(read_settings()) : nullptr;
  return favourite != nullptr ? favourite : gpu;
} catch (const Error &) {
  // A bad setting is reported when a context is made.
  return gpu;
}

} // namespace clcl::exec
