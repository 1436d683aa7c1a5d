#pragma once

#include "exec/programs/kernel.hpp"

#include <cstring>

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
    if (index_ >= instance_.arguments.size() || !same(instance_.arguments[index_], identity))
      change(identity, size, value);
    ++index_;
  }
  void set(std::string_view value) { set(value, value.size(), value.data()); }
  void set(const plan::Index3 &value) {
    set(bytes_of(cl_ulong4{{value[0], value[1], value[2], 0}}));
  }
  /// This is never skipped, since the address may by now belong to another allocation.
  void set_svm(const void *pointer) {
    cl_kernel kernel = instance_.kernel.get();
    if (status_ == CL_SUCCESS)
      status_ = driver(kernel).clSetKernelArgSVMPointer(kernel, index_, pointer);
    if (index_ < instance_.arguments.size()) instance_.arguments[index_].clear();
    ++index_;
  }
  /// Tells the driver all shared virtual memory that the kernel may reach.
  [[gnu::noinline]] void declare_svm(std::span<const std::shared_ptr<void>> allocations) {
    std::vector<void *> starts;
    for (const auto &start : allocations) starts.push_back(start.get());
    cl_kernel kernel = instance_.kernel.get();
    if (status_ == CL_SUCCESS)
      status_ = driver(kernel).clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                                   std::span(starts).size_bytes(), starts.data());
  }
  cl_int status() const { return status_; }

private:
  /// The usual sizes are compared without a call.
  static bool same(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) return false;
    if (b.size() == 4) return std::memcmp(a.data(), b.data(), 4) == 0;
    return b.size() == 8 ? std::memcmp(a.data(), b.data(), 8) == 0 : a == b;
  }
  [[gnu::noinline]] void change(std::string_view identity, std::size_t size, const void *value) {
    if (status_ != CL_SUCCESS) return;
    if (instance_.arguments.size() <= index_) instance_.arguments.resize(index_ + 1);
    cl_kernel kernel = instance_.kernel.get();
    status_ = driver(kernel).clSetKernelArg(kernel, index_, size, value);
    instance_.arguments[index_] = status_ == CL_SUCCESS ? identity : "";
  }

  Kernel::Instance &instance_;
  cl_uint index_ = 0;
  cl_int status_ = CL_SUCCESS;
};

} // namespace clcl::exec
