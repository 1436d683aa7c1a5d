#pragma once

#include "exec/programs/kernel.hpp"

namespace clcl::exec {

template <class T> std::string_view bytes_of(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

/// Sets a kernel's arguments in order, skipping those that have not changed.
class ArgumentSetter {
public:
  explicit ArgumentSetter(Kernel::Instance &instance) : instance_(instance) {}

  /// `identity` stands for the argument in the comparison with its last value.
  void set(std::string_view identity, std::size_t size, const void *value) {
    if (instance_.arguments.size() <= index_) instance_.arguments.resize(index_ + 1);
    std::string &last = instance_.arguments[index_++];
    if (last == identity || status_ != CL_SUCCESS) return;
    cl_kernel kernel = instance_.kernel.get();
    status_ = driver(kernel).clSetKernelArg(kernel, index_ - 1, size, value);
    last = status_ == CL_SUCCESS ? identity : "";
  }
  void set(std::string_view value) { set(value, value.size(), value.data()); }
  void set(const plan::Index3 &value) {
    set(bytes_of(cl_ulong4{{value[0], value[1], value[2], 0}}));
  }
  cl_int status() const { return status_; }

private:
  Kernel::Instance &instance_;
  cl_uint index_ = 0;
  cl_int status_ = CL_SUCCESS;
};

} // namespace clcl::exec
