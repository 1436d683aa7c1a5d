// What a driver says of kernels, in the terms of the metadata.
#pragma once

#include "exec/drivers/opencl.hpp"
#include "metadata/program.hpp"

#include <map>

namespace clcl::exec {

struct Qualifiers {
  cl_kernel_arg_address_qualifier address;
  cl_kernel_arg_access_qualifier access;

  bool operator==(const Qualifiers &) const = default;
};
Qualifiers qualifiers_of(metadata::ParameterKind kind);

/// The kinds of kernels' parameters, by the kernels' names.
using Signatures = std::map<std::string, std::vector<metadata::ParameterKind>>;

/// Metadata for a program that was built with `-cl-kernel-arg-info` and not analysed. Every kernel
/// is unsplittable for `reason`, and may read and write any byte of its global buffers. Where the
/// driver does not describe a parameter, it has its kind in `known`, and no name or type.
metadata::Program introspect(cl_program program, const std::string &reason,
                             const Signatures &known);

} // namespace clcl::exec
