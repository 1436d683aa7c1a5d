#include "icd/context.hpp"

#include <algorithm>

namespace clcl::icd {
namespace {

using ErrorCallback = void(CL_CALLBACK *)(const char *, const void *, std::size_t, void *);

std::shared_ptr<exec::Engine> open_engine(const std::vector<cl_device_id> &handles) {
  std::vector<cl_device_id> members;
  for (cl_device_id handle : handles)
    for (const exec::DeviceInfo &member : Device::from(handle).members())
      members.push_back(member.id);
  exec::Settings settings = exec::read_settings();
  if (!Device::from(handles[0]).compound()) {
    settings.schedule = {};
    settings.in_place = false;
    settings.specialize = exec::When::Never;
  }
  return std::make_shared<exec::Engine>(members, std::move(settings));
}

/// Checks the properties, and returns the platform that they name, or else the default one.
Platform &platform_in(const std::vector<cl_context_properties> &properties) {
  cl_platform_id platform = nullptr;
  for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
    for (std::size_t earlier = 0; earlier < i; earlier += 2)
      require(properties[earlier] != properties[i], CL_INVALID_PROPERTY);
    if (properties[i] == CL_CONTEXT_PLATFORM)
      platform = Platform::from(std::bit_cast<cl_platform_id>(properties[i + 1])).handle();
    else
      require(properties[i] == CL_CONTEXT_INTEROP_USER_SYNC, CL_INVALID_PROPERTY);
  }
  return Platform::from_or_default(platform);
}

cl_context create_context(const cl_context_properties *given, cl_uint count,
                          const cl_device_id *devices, ErrorCallback callback, void *data) {
  auto properties = copy_properties(given);
  platform_in(properties);
  require(count > 0 && devices != nullptr && (callback != nullptr || data == nullptr),
          CL_INVALID_VALUE);
  std::vector<cl_device_id> distinct;
  for (cl_device_id handle : std::span(devices, count))
    if (std::ranges::find(distinct, Device::from(handle).handle()) == distinct.end())
      distinct.push_back(handle);
  for (cl_device_id handle : distinct)
    require(&Device::from(handle).platform() == &Device::from(devices[0]).platform(),
            CL_INVALID_DEVICE);
  return std::make_shared<Context>(std::move(distinct), std::move(properties))->hand_out();
}

cl_context create_context_from_type(const cl_context_properties *given, cl_device_type type,
                                    ErrorCallback callback, void *data) {
  require(callback != nullptr || data == nullptr, CL_INVALID_VALUE);
  const std::vector<cl_device_id> devices = platform_in(copy_properties(given)).devices_of(type);
  return create_context(given, devices.size(), devices.data(), callback, data);
}

void get_context_info(const Answer &answer, cl_context handle, cl_context_info name) {
  const Context &context = Context::from(handle);
  switch (name) {
  case CL_CONTEXT_REFERENCE_COUNT: return answer.as<cl_uint>(context.references());
  case CL_CONTEXT_NUM_DEVICES: return answer.as<cl_uint>(context.devices.size());
  case CL_CONTEXT_DEVICES: return answer.list(context.devices);
  case CL_CONTEXT_PROPERTIES: return answer.list(context.properties);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void set_context_destructor_callback(cl_context handle,
                                     void(CL_CALLBACK *callback)(cl_context, void *), void *data) {
  Context &context = Context::from(handle);
  require(callback != nullptr, CL_INVALID_VALUE);
  const exec::Lock lock(context.mutex());
  context.on_destruction.add([=] { callback(handle, data); });
}

} // namespace

Context::Context(std::vector<cl_device_id> handles, std::vector<cl_context_properties> given)
    : devices(std::move(handles)), properties(std::move(given)), engine(open_engine(devices)) {}

Device &Context::device(cl_device_id handle) const {
  require(std::ranges::find(devices, handle) != devices.end(), CL_INVALID_DEVICE);
  return Device::from(handle);
}

std::optional<std::size_t> Context::member_for(Device &device) const {
  if (device.compound()) return std::nullopt;
  for (std::size_t i = 0; i < engine->size(); ++i)
    if (engine->device(i).info().id == device.primary().id) return i;
  throw Rejection{CL_DEVICE_NOT_AVAILABLE};
}

exec::Device &Context::member_with(bool exec::DeviceInfo::*feature) const {
  if (!device().compound() || (device().shows_primary() && device().primary().*feature))
    for (const std::size_t index : engine->ranking())
      if (engine->device(index).info().*feature) return engine->device(index);
  throw Rejection{CL_INVALID_OPERATION};
}

void install_context(cl_icd_dispatch &table) {
  table.clCreateContext = entry<create_context>;
  table.clCreateContextFromType = entry<create_context_from_type>;
  table.clRetainContext = entry<Context::retain>;
  table.clReleaseContext = entry<Context::release>;
  table.clGetContextInfo = info_entry<get_context_info>;
  table.clSetContextDestructorCallback = entry<set_context_destructor_callback>;
}

} // namespace clcl::icd
