#include "exec/drivers/selection.hpp"

#include "exec/system/mutex.hpp"
#include "exec/system/text.hpp"

#include <CL/cl_ext.h>
#include <algorithm>
#include <fmt/core.h>
#include <map>
#include <set>

namespace clcl::exec {
namespace {

/// What selections have done that must not be done twice.
struct Earlier {
  Mutex mutex;
  std::map<std::pair<cl_device_id, std::uint64_t>, std::vector<cl_device_id>>
      partitions GUARDED_BY(mutex);
  std::set<cl_device_id> left_out GUARDED_BY(mutex);

  static Earlier &instance() {
    static Earlier &earlier = *new Earlier;
    return earlier;
  }
};

/// Sub-devices are made once and kept, so that a list selects the same ones each time.
std::vector<cl_device_id> partition(cl_device_id device, std::uint64_t parts) {
  Earlier &earlier = Earlier::instance();
  const Lock lock(earlier.mutex);
  auto &result = earlier.partitions[{device, parts}];
  if (!result.empty()) return result;
  const DeviceInfo info(device);
  if (parts == 0 || parts > info.compute_units)
    throw Error(CL_INVALID_DEVICE_PARTITION_COUNT,
                fmt::format("{} has {} compute units and cannot be cut into {} parts", info.name,
                            info.compute_units, parts));
  const std::uint64_t units = info.compute_units / parts;
  const cl_device_partition_property properties[] = {
      CL_DEVICE_PARTITION_EQUALLY, static_cast<cl_device_partition_property>(units), 0};
  std::vector<cl_device_id> pieces(info.compute_units / units);
  check(
      driver(device).clCreateSubDevices(device, properties, pieces.size(), pieces.data(), nullptr),
      "partitioning " + info.name);
  pieces.resize(parts);
  return result = pieces;
}

/// Why a device cannot run rewritten kernels, from the mildest to the gravest.
enum class Shortcoming : std::uint8_t { None, NarrowAddresses, BigEndian, NoCompiler };

Shortcoming shortcoming_of(cl_device_id device) {
  // A query that fails shows nothing, and opening the device will report what is wrong with it.
  const auto answers = [&](cl_device_info name, cl_uint wanted) {
    cl_uint value = 0;
    return ask_for(value, driver(device).clGetDeviceInfo, device, name) == CL_SUCCESS &&
           value == wanted;
  };
  if (answers(CL_DEVICE_COMPILER_AVAILABLE, CL_FALSE)) return Shortcoming::NoCompiler;
  if (answers(CL_DEVICE_ENDIAN_LITTLE, CL_FALSE)) return Shortcoming::BigEndian;
  return answers(CL_DEVICE_ADDRESS_BITS, 32) ? Shortcoming::NarrowAddresses : Shortcoming::None;
}

/// What two drivers would both call the hardware behind a device, as far as this one tells: the
/// host's processor, a place on the PCI bus, or a UUID.
std::vector<std::string> hardware_names(const DeviceInfo &device) {
  if (device.remote) return {};
  if (device.type == CL_DEVICE_TYPE_CPU) return {"host"};
  const auto has = [&](const char *name) {
    return std::ranges::binary_search(device.extensions, name);
  };
  std::vector<std::string> names;
  const auto add_place = [&](unsigned domain, unsigned bus, unsigned slot, unsigned function) {
    names.push_back(fmt::format("pci {}:{}:{}.{}", domain, bus, slot, function));
  };
  if (has("cl_khr_pci_bus_info")) {
    const auto place =
        device_info<cl_device_pci_bus_info_khr>(device.id, CL_DEVICE_PCI_BUS_INFO_KHR);
    add_place(place.pci_domain, place.pci_bus, place.pci_device, place.pci_function);
  } else if (has("cl_amd_device_attribute_query")) {
    // Its type is 1 for PCI Express, and its last bytes are the place.
    const auto topology = device_info<std::array<cl_uchar, 24>>(device.id, CL_DEVICE_TOPOLOGY_AMD);
    if (topology[0] == 1) add_place(0, topology[21], topology[22], topology[23]);
  }
  using Uuid = std::array<char, CL_UUID_SIZE_KHR>;
  if (has("cl_khr_device_uuid"))
    if (const auto uuid = device_info<Uuid>(device.id, CL_DEVICE_UUID_KHR); uuid != Uuid{})
      names.emplace_back(uuid.begin(), uuid.end());
  return names;
}

/// The available devices of a type. Each piece of hardware goes to the driver that offers most of
/// it, or else to the first. Devices of one driver, or of copies of it, are taken to be different.
std::vector<cl_device_id> select_class(std::string_view type) {
  std::vector<std::pair<DeviceInfo, std::vector<std::string>>> candidates;
  std::map<std::string, std::map<std::string, double>> offers; // By hardware and by driver.
  for (cl_device_id id : all_devices()) {
    if (!is_available(id)) continue;
    const DeviceInfo device(id);
    if (type != "all" && device.type_name() != type) continue;
    auto &names = candidates.emplace_back(device, std::vector<std::string>()).second;
    if (shortcoming_of(id) == Shortcoming::None) names = hardware_names(device);
    for (const std::string &name : names)
      offers[name][device.platform_name] += device.nominal_speed();
  }

  std::vector<cl_device_id> chosen;
  std::map<std::string, std::string> owners;
  for (const auto &[device, names] : candidates) {
    const auto owns = [&, &own = device.platform_name](const std::string &name) {
      const auto &all = offers[name];
      const auto better = [&](const auto &offer) { return offer.second > all.at(own); };
      return std::ranges::none_of(all, better) &&
             owners.try_emplace(name, own).first->second == own;
    };
    if (std::ranges::all_of(names, owns)) chosen.push_back(device.id);
  }
  return chosen;
}

std::vector<cl_device_id> select_entry(const std::string &entry) {
  if (entry == "all" || entry == "cpu" || entry == "gpu" || entry == "accelerator")
    return select_class(entry);
  const std::span<const cl_device_id> all = all_devices();
  const std::size_t slash = entry.find('/');
  const auto number = parse_number(entry.substr(0, slash));
  const auto parts = slash == entry.npos ? 1 : parse_number(entry.substr(slash + 1));
  if (!number || !parts)
    throw Error(CL_INVALID_VALUE,
                fmt::format("'{}' in the device list is not a number, N/PARTS, cpu, gpu, "
                            "accelerator or all",
                            entry));
  if (*number >= all.size())
    throw Error(CL_DEVICE_NOT_FOUND, fmt::format("there is no device {}; they are numbered 0 to {}",
                                                 *number, all.size() - 1));
  return *parts == 1 ? std::vector{all[*number]} : partition(all[*number], *parts);
}

void warn_of_leaving_out(cl_device_id device, Shortcoming shortcoming) {
  Earlier &earlier = Earlier::instance();
  const Lock lock(earlier.mutex);
  if (earlier.left_out.insert(device).second)
    warn(fmt::format("going on without {}, since {}",
                     device_info<std::string>(device, CL_DEVICE_NAME),
                     shortcoming == Shortcoming::NoCompiler  ? "it cannot compile kernels"
                     : shortcoming == Shortcoming::BigEndian ? "it is big-endian"
                                                             : "it has 32-bit addresses"));
}

} // namespace

std::vector<cl_device_id> select_devices(std::string_view list, bool quietly) {
  require_devices();
  std::vector<cl_device_id> devices;
  for (const std::string &entry : split(list.empty() ? "all" : list, ','))
    for (cl_device_id device : select_entry(entry))
      if (std::ranges::find(devices, device) == devices.end()) devices.push_back(device);
  if (devices.empty())
    throw Error(CL_DEVICE_NOT_FOUND, fmt::format("no device matches '{}'", list));

  // Where all fall short, those that do so least still run kernels as they are.
  const Shortcoming least = shortcoming_of(std::ranges::min(devices, {}, shortcoming_of));
  std::erase_if(devices, [&](cl_device_id device) {
    const Shortcoming own = shortcoming_of(device);
    if (own != least && !quietly) warn_of_leaving_out(device, own);
    return own != least;
  });
  return devices;
}

} // namespace clcl::exec
