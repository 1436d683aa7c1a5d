#include "exec/drivers/introspection.hpp"

#include "exec/system/text.hpp"

namespace clcl::exec {
namespace {

using metadata::ParameterKind;

constexpr std::string_view describing = "asking the driver to describe the kernels";

metadata::Parameter parameter_of(cl_kernel kernel, cl_uint index,
                                 std::span<const ParameterKind> known) {
  const auto ask = driver(kernel).clGetKernelArgInfo;
  if (index < known.size() &&
      query<std::string>(ask, kernel, index, CL_KERNEL_ARG_TYPE_NAME).empty())
    return {.kind = known[index]};
  metadata::Parameter parameter{
      query<std::string>(ask, kernel, index, CL_KERNEL_ARG_NAME),
      demand<std::string>(describing, ask, kernel, index, CL_KERNEL_ARG_TYPE_NAME)};
  parameter.qualifiers = query<cl_bitfield>(ask, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  Qualifiers found{demand<cl_uint>(describing, ask, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
                   demand<cl_uint>(describing, ask, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER)};
  // Drivers differ in the address space of an image, and in the access of a pointer.
  if (parameter.type.ends_with('*')) found.access = CL_KERNEL_ARG_ACCESS_NONE;
  if (found.access != CL_KERNEL_ARG_ACCESS_NONE) found.address = CL_KERNEL_ARG_ADDRESS_GLOBAL;
  for (const ParameterKind kind :
       {ParameterKind::GlobalBuffer, ParameterKind::ConstantBuffer, ParameterKind::Local,
        ParameterKind::ReadImage, ParameterKind::WriteImage, ParameterKind::ReadWriteImage})
    if (qualifiers_of(kind) == found) parameter.kind = kind;
  if (parameter.type == "sampler_t") parameter.kind = ParameterKind::Sampler;
  return parameter;
}

metadata::Kernel kernel_of(cl_program program, const std::string &name, const std::string &reason,
                           std::span<const ParameterKind> known) {
  const auto owner =
      create("creating the kernel " + name, driver(program).clCreateKernel, program, name.c_str());
  cl_kernel kernel = owner.get();
  metadata::Kernel described{.name = name,
                             .hazard = metadata::Hazard::Other,
                             .reason = reason,
                             .addresses = metadata::AddressUse::Unknown};
  const auto count =
      demand<cl_uint>(describing, driver(kernel).clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  for (cl_uint i = 0; i < count; ++i) {
    const ParameterKind kind =
        described.parameters.emplace_back(parameter_of(kernel, i, known)).kind;
    for (const auto access : {metadata::AccessKind::Read, metadata::AccessKind::Write})
      if (allows(kind, access)) described.accesses.push_back({i, access});
  }
  const auto required = query<std::array<std::uint64_t, 3>>(
      driver(kernel).clGetKernelWorkGroupInfo, kernel,
      query<cl_device_id>(driver(program).clGetProgramInfo, program, CL_PROGRAM_DEVICES),
      CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (required[0] != 0) described.required_local_size = required;
  return described;
}

} // namespace

Qualifiers qualifiers_of(ParameterKind kind) {
  switch (kind) {
  case ParameterKind::GlobalBuffer:
    return {CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_NONE};
  case ParameterKind::ConstantBuffer:
    return {CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ACCESS_NONE};
  case ParameterKind::Local: return {CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ACCESS_NONE};
  case ParameterKind::ReadImage:
    return {CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_READ_ONLY};
  case ParameterKind::WriteImage:
    return {CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_WRITE_ONLY};
  case ParameterKind::ReadWriteImage:
    return {CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_READ_WRITE};
  default: return {CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ACCESS_NONE};
  }
}

metadata::Program introspect(cl_program program, const std::string &reason,
                             const Signatures &known) {
  metadata::Program described;
  const auto names = demand<std::string>(describing, driver(program).clGetProgramInfo, program,
                                         CL_PROGRAM_KERNEL_NAMES);
  for (const std::string &name : split(names, ';'))
    described.kernels.push_back(
        kernel_of(program, name, reason,
                  known.contains(name) ? known.at(name) : std::vector<ParameterKind>()));
  return described;
}

} // namespace clcl::exec
