#include "exec/drivers/favourite.hpp"

#include "exec/system/cache.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

/// The GPUs of one platform. Its entry in the cache holds a place in this list.
struct Siblings {
  explicit Siblings(cl_device_id gpu) {
    const auto platform = device_info<cl_platform_id>(gpu, CL_DEVICE_PLATFORM);
    const auto list = driver(gpu).clGetDeviceIDs;
    cl_uint count = 0;
    if (list(platform, CL_DEVICE_TYPE_GPU, 0, nullptr, &count) != CL_SUCCESS || count < 2) return;
    gpus.resize(count);
    if (list(platform, CL_DEVICE_TYPE_GPU, count, gpus.data(), nullptr) != CL_SUCCESS) gpus.clear();
    for (cl_device_id one : gpus) key += '\n' + device_info<std::string>(one, CL_DEVICE_NAME);
  }

  std::vector<cl_device_id> gpus; ///< Empty if there is no choice.
  std::string key = "favourite GPU 1";
};

} // namespace

cl_device_id favourite_gpu(const Settings &settings, cl_device_id gpu) {
  const Siblings all(gpu);
  if (all.gpus.empty()) return nullptr;
  const auto stored = Cache(settings, Cache::Kind::Timings).load(all.key);
  for (std::size_t i = 0; i < all.gpus.size(); ++i)
    if (stored == std::to_string(i)) return all.gpus[i];
  return nullptr;
}

void store_favourite_gpu(const Settings &settings, cl_device_id gpu) {
  const Siblings all(gpu);
  if (const auto place = std::ranges::find(all.gpus, gpu); place != all.gpus.end())
    Cache(settings, Cache::Kind::Timings).store(all.key, std::to_string(place - all.gpus.begin()));
}

cl_device_id favourite_or(cl_device_id gpu) try {
  cl_device_id favourite = Siblings(gpu).gpus.empty() ? gpu : favourite_gpu(read_settings(), gpu);
  return favourite != nullptr ? favourite : gpu;
} catch (const Error &) {
  // A bad setting is reported when a context is made.
  return gpu;
}

} // namespace clcl::exec
