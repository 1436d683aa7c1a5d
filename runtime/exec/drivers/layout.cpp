#include "exec/drivers/layout.hpp"

#include "exec/drivers/discovery.hpp"
#include "exec/system/text.hpp"

#include <fmt/core.h>

namespace clcl::exec {

// A line a platform: its name, vendor and version and its devices' types, separated by tabs.
std::string describe_layout() {
  std::string text;
  cl_platform_id last = nullptr;
  for (cl_device_id id : require_devices()) {
    const DeviceInfo device(id);
    if (device.platform != last) {
      last = device.platform;
      text += '\n';
      for (const cl_platform_info name :
           {CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_PLATFORM_VERSION}) {
        const auto field = query<std::string>(driver(last).clGetPlatformInfo, last, name);
        text += (field.empty() ? "unknown" : field) + '\t';
      }
    }
    text += fmt::format("\t{}", device_info<cl_device_type>(id, CL_DEVICE_TYPE));
  }
  return text;
}

std::vector<PlatformLayout> profiled_layout() {
  const char *text = std::getenv("CLCL_PROFILE");
  std::vector<PlatformLayout> platforms;
  for (const std::string &line : split(text != nullptr ? text : "", '\n')) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() < 4) continue;
    platforms.push_back({fields[0], fields[1], fields[2]});
    for (std::size_t i = 3; i < fields.size(); ++i)
      platforms.back().types.push_back(parse_number(fields[i]).value_or(0));
  }
  return platforms;
}

} // namespace clcl::exec
