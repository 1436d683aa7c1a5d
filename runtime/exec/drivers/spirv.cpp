#include "exec/drivers/spirv.hpp"

namespace clcl::exec {

Owned<cl_program> create_from_spirv(const DeviceInfo &device, cl_context context,
                                    std::string_view bytes,
                                    const SpecializationConstants &constants) {
  const cl_icd_dispatch &cl = driver(device.id);
  decltype(cl.clCreateProgramWithIL) function = nullptr;
  if (device.spirv)
    function =
        device.version >= 210
            ? cl.clCreateProgramWithIL
            : reinterpret_cast<decltype(function)>(cl.clGetExtensionFunctionAddressForPlatform(
                  device.platform, "clCreateProgramWithILKHR"));
  if (function == nullptr) throw Error(CL_INVALID_OPERATION, device.name + " takes no SPIR-V");
  Owned<cl_program> program =
      create("reading SPIR-V", function, context, bytes.data(), bytes.size());
  for (const auto &[id, value] : constants)
    check(specialize(device, program.get(), id, value), "setting a specialization constant");
  return program;
}

cl_int specialize(const DeviceInfo &device, cl_program program, cl_uint id,
                  std::string_view value) {
  if (device.version < 220) return CL_INVALID_OPERATION;
  return driver(program).clSetProgramSpecializationConstant(program, id, value.size(),
                                                            value.data());
}

} // namespace clcl::exec
