// What a driver says of kernels, in the terms of the metadata.
#pragma once

#include "exec/drivers/opencl.hpp"
#include "metadata/program.hpp"

namespace clcl::exec {

struct Qualifiers {
  cl_kernel_arg_address_qualifier address;
  cl_kernel_arg_access_qualifier access;

  bool operator==(const Qualifiers &) const = default;
};
Qualifiers qualifiers_of(metadata::ParameterKind kind);

/// Metadata for a program that was built with `-cl-kernel-arg-info` and not analysed. Every kernel
/// is unsplittable for `reason`, and may read and write any byte of its global buffers.
metadata::Program introspect(cl_program program, const std::string &reason);

} // namespace clcl::exec
