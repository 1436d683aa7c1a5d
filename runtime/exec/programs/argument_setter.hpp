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
  explicit ArgumentSetter(Kernel::Instance &instance)
      : instance_(instance), next_(instance.arguments.data()),
        end_(next_ + instance.arguments.size()) {}

  /// `identity` stands for the argument in the comparison with its last value.
  [[gnu::always_inline]] void set(std::string_view identity, std::size_t size, const void *value) {
    make_room();
    if (!same(*next_, identity)) fail(change(instance_, *next_, identity, size, value));
    ++next_;
  }
  [[gnu::always_inline]] void set(std::string_view value) {
    set(value, value.size(), value.data());
  }
  [[gnu::always_inline]] void set(const plan::Index3 &value) {
    set(bytes_of(cl_ulong4{{value[0], value[1], value[2], 0}}));
  }
  /// This is never skipped, since the address may by now belong to another allocation.
  [[gnu::always_inline]] void set_svm(const void *pointer) {
    make_room();
    cl_kernel kernel = instance_.kernel.get();
    fail(driver(kernel).clSetKernelArgSVMPointer(kernel, next_ - instance_.arguments.data(),
                                                 pointer));
    *next_++ = {};
  }
  /// The first failure, if there has been one.
  cl_int status() const { return status_; }

private:
  using Known = Kernel::Instance::Argument;

  [[gnu::always_inline]] void make_room() {
    if (next_ == end_) end_ = (next_ = append(instance_)) + 1;
  }
  [[gnu::noinline]] static Known *append(Kernel::Instance &instance) {
    return &instance.arguments.emplace_back();
  }
  void fail(cl_int status) { status_ = status_ != CL_SUCCESS ? status_ : status; }
  /// The usual sizes are compared without a call.
  [[gnu::always_inline]] static bool same(const Known &known, std::string_view identity) {
    const void *const a = known.bytes.data(), *const b = identity.data();
    if (known.size != identity.size()) return false;
    if (identity.size() == 4) return std::memcmp(a, b, 4) == 0;
    if (identity.size() == 8) return std::memcmp(a, b, 8) == 0;
    return std::memcmp(identity.size() <= sizeof known.bytes ? a : known.more.data(), b,
                       identity.size()) == 0;
  }
  [[gnu::noinline]] static cl_int change(Kernel::Instance &instance, Known &known,
                                         std::string_view identity, std::size_t size,
                                         const void *value) {
    cl_kernel kernel = instance.kernel.get();
    const cl_int status =
        driver(kernel).clSetKernelArg(kernel, &known - instance.arguments.data(), size, value);
    known.size = status == CL_SUCCESS ? identity.size() : UINT64_MAX;
    if (identity.size() <= sizeof known.bytes)
      std::memcpy(known.bytes.data(), identity.data(), identity.size());
    else
      known.more.assign(identity.begin(), identity.end());
    return status;
  }

  Kernel::Instance &instance_;
  Known *next_, *end_;
  cl_int status_ = CL_SUCCESS;
};

} // namespace clcl::exec
