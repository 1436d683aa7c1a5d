// Failures, and telling the user of them.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace clcl::exec {

/// A failure that is reported to the user, with the nearest OpenCL error code.
class Error : public std::runtime_error {
public:
  Error(cl_int code, const std::string &message) : std::runtime_error(message), code_(code) {}
  cl_int code() const noexcept { return code_; }

private:
  cl_int code_;
};

/// The exception that is being handled, as an `Error`.
Error current_error();

/// The name of an error code, such as "CL_OUT_OF_RESOURCES".
std::string error_name(cl_int code);

/// Throws unless `code` is `CL_SUCCESS`. `what` completes "... failed with".
void check(cl_int code, std::string_view what);

/// Prints one line on standard error.
void warn(std::string_view message);

} // namespace clcl::exec
