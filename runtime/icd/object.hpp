// The handles that programs hold, and their reference counts.
#pragma once

#include "exec/drivers/opencl.hpp"
#include "exec/system/lifecycle.hpp"
#include "exec/system/mutex.hpp"

#include <atomic>
#include <utility>

namespace clcl::icd {

/// What the loader finds behind every handle.
struct HandleHeader {
  const cl_icd_dispatch *dispatch = nullptr;
  /// The `CL_INVALID_...` code for a handle of this type, which doubles as its tag.
  cl_int tag = 0;
};

} // namespace clcl::icd

// NOLINTBEGIN(readability-identifier-naming): OpenCL's headers choose these names
struct _cl_platform_id : clcl::icd::HandleHeader {};
struct _cl_device_id : clcl::icd::HandleHeader {};
struct _cl_context : clcl::icd::HandleHeader {};
struct _cl_command_queue : clcl::icd::HandleHeader {};
struct _cl_mem : clcl::icd::HandleHeader {};
struct _cl_sampler : clcl::icd::HandleHeader {};
struct _cl_program : clcl::icd::HandleHeader {};
struct _cl_kernel : clcl::icd::HandleHeader {};
struct _cl_event : clcl::icd::HandleHeader {};
// NOLINTEND(readability-identifier-naming)

namespace clcl::icd {

const cl_icd_dispatch &dispatch_table();
/// Where that table is, even before it has been filled.
extern const cl_icd_dispatch *const dispatch_address;

/// A call that the specification rejects. Unlike an `exec::Error`, it is not worth a message.
struct Rejection {
  cl_int code;
};

[[noreturn, gnu::noinline]] inline void reject(cl_int code) { throw Rejection{code}; }

inline void require(bool condition, cl_int code) {
  if (!condition) reject(code);
}

template <class Self, class Handle, cl_int Invalid> class Object : public Handle {
public:
  Object() {
    this->dispatch = &dispatch_table();
    this->tag = Invalid;
  }
  ~Object() { *static_cast<volatile cl_int *>(&this->tag) = 0; }
  Object(const Object &) = delete;
  Object &operator=(const Object &) = delete;

  /// The object behind a handle, or null if it is not one of this type.
  [[gnu::always_inline]] static Self *find(Handle *handle) {
    const bool is_one =
        handle != nullptr && handle->dispatch == dispatch_address && handle->tag == Invalid;
    return is_one ? static_cast<Self *>(handle) : nullptr;
  }
  /// The object behind a handle; rejects the call if it is not one of this type.
  [[gnu::always_inline]] static Self &from(Handle *handle, cl_int code = Invalid) {
    require(find(handle) != nullptr, code);
    return static_cast<Self &>(*handle);
  }
  Handle *handle() { return this; }
};

/// An object that lives while the program holds a reference, or another object a `shared_ptr`.
/// Only the former show in its reference count.
template <class Self, class Handle, cl_int Invalid>
class Counted : public Object<Self, Handle, Invalid>, public std::enable_shared_from_this<Self> {
public:
  /// The object behind a handle. Throws if it is of another type, or unusable on this thread.
  [[gnu::always_inline]] static Self &from(Handle *handle, cl_int code = Invalid) {
    Self &object = Object<Self, Handle, Invalid>::from(handle, code);
    exec::require_usable(static_cast<Counted &>(object).birthplace_);
    return object;
  }
  /// Whether releasing the object could hang, after a fork or an interrupted call. It then stays.
  static bool abandoned(Handle *handle) {
    const Counted &object = Object<Self, Handle, Invalid>::from(handle);
    return object.birthplace_.abandoned();
  }

  /// Whether this process is a forked child of the one that made the object.
  bool inherited() const { return birthplace_.inherited(); }
  cl_uint references() const { return references_; }

  /// Gives the program one more reference.
  Handle *hand_out() {
    const exec::Lock lock(count_mutex_);
    if (references_++ == 0) self_ = this->shared_from_this();
    return this;
  }

  static void retain(Handle *handle) { Self::from(handle).hand_out(); }

  static void release(Handle *handle) {
    if (abandoned(handle)) return;
    Counted &object = Self::from(handle);
    std::shared_ptr<Self> last;
    const exec::Lock lock(object.count_mutex_);
    require(object.references_ > 0, Invalid);
    if (--object.references_ == 0) last = std::move(object.self_);
  }

private:
  exec::Birthplace birthplace_;
  exec::Mutex count_mutex_;
  std::atomic<cl_uint> references_ = 0;
  std::shared_ptr<Self> self_ GUARDED_BY(count_mutex_);
};

} // namespace clcl::icd
