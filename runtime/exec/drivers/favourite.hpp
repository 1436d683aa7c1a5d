// Of GPUs that look equally fast, one may sit in a slow slot or be throttled, which only opening
// and timing it shows. So the cache remembers which of a platform's GPUs to start on.
#pragma once

#include "exec/drivers/opencl.hpp"
#include "exec/system/settings.hpp"

namespace clcl::exec {

/// The GPUs of one platform. Its entry in the cache holds a place in their list.
class SiblingGpus {
public:
  explicit SiblingGpus(cl_device_id gpu);

  bool several() const { return !gpus_.empty(); }
  /// Null if none is stored.
  cl_device_id favourite(const Settings &settings) const;
  void favour(const Settings &settings, cl_device_id gpu) const;

private:
  std::vector<cl_device_id> gpus_; ///< Empty if there is no choice.
  std::string key_ = "favourite GPU 1";
};

/// The favourite under the environment's settings, or else `gpu` itself.
cl_device_id favourite_or(cl_device_id gpu);

} // namespace clcl::exec
