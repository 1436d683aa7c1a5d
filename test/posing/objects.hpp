// The handles of the posing driver (docs/internals/testing.md), and what its entry points share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>

#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <type_traits>

namespace clcl::posing {

using Table = cl_icd_dispatch;
extern Table posing_table;

/// Thrown inside the driver, and returned by the entry point.
struct Failure {
  cl_int status;
};

inline void check(cl_int status) {
  if (status != CL_SUCCESS) throw Failure{status};
}

inline void require(bool condition, cl_int status) {
  if (!condition) throw Failure{status};
}

/// Adapts a function that throws `Failure` to a slot of the dispatch table.
template <auto Function, class Result, class... Arguments> Result entry(Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Result result{};
  try {
    if constexpr (std::is_pointer_v<Result>)
      result = Function(arguments...);
    else
      Function(arguments...);
  } catch (const Failure &failure) {
    status = failure.status;
  }
  if constexpr (std::is_pointer_v<Result>) {
    if (cl_int *out = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...))) *out = status;
    return result;
  } else {
    return status;
  }
}

/// The last three arguments of every `clGet...Info`.
struct Answer {
  std::size_t room;
  void *value;
  std::size_t *needed;

  void bytes(const void *data, std::size_t size) const;
  void operator()(const char *text) const { bytes(text, std::string_view(text).size() + 1); }
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer may be a handle
  template <class T> void operator()(const T &fact) const { bytes(&fact, sizeof fact); }
};

/// The number that an environment variable holds.
std::uint64_t setting(const char *variable, std::uint64_t otherwise);

/// Whether the GPUs have sub-groups, shared virtual memory and SPIR-V.
inline bool has_later_features() { return setting("POSING_FEATURES", 0) != 0; }

/// The driver that computes. One context and one queue of one device serve all posing GPUs.
struct RealDriver {
  Table cl; ///< A copy, so that a test that stands in the driver's table does not see these calls.
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

/// Keeps other threads out of the real driver while it lives.
class Real {
public:
  Real();
  const RealDriver *operator->() const;

private:
  std::unique_lock<std::recursive_mutex> lock_;
};

struct Device {
  const Table *table = &posing_table;
  unsigned index = 0;
};

struct Context;

/// A handle points to one of these. The program's references together count as one owner, and each
/// command that uses the object as another.
struct Object {
  const Table *table = &posing_table;
  cl_int invalid = 0; ///< The status for a bad handle of its type, which thus tells the type.
  std::shared_ptr<Context> context;
};

struct Context : Object {
  using Handle = cl_context;
  static constexpr cl_int bad_handle = CL_INVALID_CONTEXT;
  Device *device = nullptr;
};

/// Null unless the program holds a reference to it.
std::shared_ptr<Object> find_object(const void *handle);
/// Gives the program one more reference.
void add_reference(std::shared_ptr<Object> object);
void drop_reference(const Object *object);

/// The object of a handle. The conversion refuses one that is released or of another type.
template <class T> struct Ref : std::shared_ptr<T> {
  Ref(typename T::Handle handle)
      : std::shared_ptr<T>(std::static_pointer_cast<T>(checked(find_object(handle)))) {}

private:
  static std::shared_ptr<Object> checked(std::shared_ptr<Object> object) {
    require(object && object->invalid == T::bad_handle, T::bad_handle);
    return object;
  }
};

template <class T> std::shared_ptr<T> make_object(const std::shared_ptr<Context> &context) {
  auto object = std::make_shared<T>();
  object->invalid = T::bad_handle;
  object->context = context;
  return object;
}

template <class T> typename T::Handle hand_out(const std::shared_ptr<T> &object) {
  add_reference(object);
  return reinterpret_cast<typename T::Handle>(object.get());
}

template <class T> void retain(const Ref<T> &object) { add_reference(object); }
template <class T> void release(const Ref<T> &object) { drop_reference(object.get()); }

/// An object that owns one of the real driver's, which `Release` frees.
template <class RealHandle, cl_int BadHandle, auto Release> struct Wrapper : Object {
  using Handle = RealHandle;
  static constexpr cl_int bad_handle = BadHandle;
  Handle real = nullptr;

  ~Wrapper() {
    if (real != nullptr) (Real()->cl.*Release)(real);
  }
};

/// Calls a `clCreate...` function of the real driver.
template <auto Slot, class... Arguments> auto create_real(Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto made = (Real()->cl.*Slot)(arguments..., &status);
  check(status);
  return made;
}

/// Each fills in the slots of one file.
void add_memory_entries(Table &table);
void add_program_entries(Table &table);
void add_queue_entries(Table &table);

} // namespace clcl::posing
