#include "exec/layout.hpp"

#include "exec/discovery.hpp"
#include "exec/text.hpp"

#include <fmt/core.h>

namespace clcl::exec {

// A line a platform: its name, its vendor and its devices' types, separated by tabs.
std::string describe_layout() {
  std::string text;
  cl_platform_id last = nullptr;
  for (cl_device_id id : select_devices("all")) {
    const DeviceInfo device(id);
    if (device.platform != last) {
      last = device.platform;
      const auto vendor =
          query<std::string>(driver(last).clGetPlatformInfo, last, CL_PLATFORM_VENDOR);
      text += fmt::format("\n{}\t{}", device.platform_name, vendor.empty() ? "unknown" : vendor);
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
    if (fields.size() < 3) continue;
    platforms.push_back({fields[0], fields[1]});
    for (std::size_t i = 2; i < fields.size(); ++i)
      platforms.back().types.push_back(parse_number(fields[i]).value_or(0));
  }
  return platforms;
}

} // namespace clcl::exec
