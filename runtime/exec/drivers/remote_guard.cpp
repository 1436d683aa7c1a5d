#include "exec/drivers/remote_guard.hpp"

#include "exec/drivers/opencl.hpp"
#include "exec/system/threads.hpp"

#include <cstring>
#include <future>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace clcl::exec {
namespace {

constexpr std::chrono::milliseconds time_between_looks{20};

/// The connection behind one context.
struct RemoteGuard {
  cl_device_id device;
  std::atomic<bool> cut = false;
  cl_context context = nullptr;
  std::atomic<bool> opening = false;

  const cl_icd_dispatch &real() const { return driver(device); }
  bool holds() {
    cl_bool available = CL_FALSE;
    if (!cut)
      real().clGetDeviceInfo(device, CL_DEVICE_AVAILABLE, sizeof available, &available, nullptr);
    if (available == CL_FALSE) cut = true;
    return !cut;
  }
};

class RemoteGuards {
public:
  static RemoteGuards &instance() {
    static RemoteGuards &guards = *new RemoteGuards;
    return guards;
  }

  /// Null for an object that is not guarded. `change` counts references taken or given up.
  std::shared_ptr<RemoteGuard> find(const void *object, int change = 0) {
    const Lock lock(mutex_);
    const auto found = objects_.find(object);
    if (found == objects_.end()) return nullptr;
    std::shared_ptr<RemoteGuard> guard = found->second.first;
    found->second.second += change;
    if (found->second.second == 0) objects_.erase(found);
    return guard;
  }

  /// A driver may hand out an object again that is still held.
  void add(const void *object, const std::shared_ptr<RemoteGuard> &guard) {
    const Lock lock(mutex_);
    if (object != nullptr) objects_[object] = {guard, objects_[object].second + 1};
    any_guarded = true;
  }

  /// Returns whether `call` ended while the guard held. If not, it may never end.
  bool run(RemoteGuard &guard, std::function<void()> call) {
    if (!guard.holds()) return false;
    const auto task = std::make_shared<std::packaged_task<void()>>(std::move(call));
    const std::future<void> done = task->get_future();
    spawn([task] { (*task)(); }, AtExit::Abandon);
    while (done.wait_for(time_between_looks) != std::future_status::ready && guard.holds()) {
    }
    // A blocking transfer reports success if the connection breaks before it begins to wait.
    return guard.holds();
  }

  cl_context context_of(cl_device_id device) {
    const Lock lock(opening_);
    for (const auto &guard : guards_)
      if (guard->device == device && guard->holds()) return guard->context;
    require_unblocked_held(device);
    const auto guard = guards_.emplace_back(std::make_shared<RemoteGuard>(device));
    const auto status = std::make_shared<cl_int>(CL_SUCCESS);
    const bool answered = run(*guard, [guard, status] {
      guard->opening = true;
      guard->context =
          guard->real().clCreateContext(nullptr, 1, &guard->device, nullptr, nullptr, &*status);
      guard->opening = false;
    });
    if (!answered || *status != CL_SUCCESS) guard->cut = true;
    check(answered ? *status : CL_DEVICE_NOT_AVAILABLE, "opening a remote device");
    add(guard->context, guard);
    return guard->context;
  }

  void require_unblocked(cl_device_id device) {
    const Lock lock(opening_);
    require_unblocked_held(device);
  }

private:
  void require_unblocked_held(cl_device_id device) const REQUIRES(opening_) {
    for (const auto &guard : guards_)
      if (guard->opening && &guard->real() == &driver(device))
        check(CL_DEVICE_NOT_AVAILABLE, "opening a device whose driver waits for a dead server");
  }

  Mutex mutex_;
  std::unordered_map<const void *, std::pair<std::shared_ptr<RemoteGuard>, int>>
      objects_ GUARDED_BY(mutex_);
  Mutex opening_;
  std::vector<std::shared_ptr<RemoteGuard>> guards_ GUARDED_BY(opening_);
};

/// What a call gives back, kept apart from a caller that may be gone by the time it ends.
template <class Result> struct Reply {
  Result result{};
  cl_int status = CL_SUCCESS;
  cl_event event = nullptr;

  cl_int *redirect(cl_int * /*the caller's*/) { return &status; }
  cl_event *redirect(cl_event *wanted) { return wanted != nullptr ? &event : nullptr; }
  template <class T> T redirect(T input) { return input; }

  template <class Last> void deliver(Last last) const {
    if constexpr (std::is_same_v<Last, cl_int *>)
      if (last != nullptr) *last = status;
    if constexpr (std::is_same_v<Last, cl_event *>)
      if (last != nullptr) *last = event;
  }
};

template <auto Slot, auto... Others> constexpr bool is_any_of() {
  const auto same = []<auto Other> {
    if constexpr (std::is_same_v<decltype(Slot), decltype(Other)>) return Slot == Other;
    return false;
  };
  return (same.template operator()<Others>() || ...);
}

/// Copies of the arrays and strings that a call reads, since the driver may still read them when
/// the caller has given up. The bytes of a transfer are not among them: see `Watch::keep`.
template <auto Slot> class Inputs {
public:
  template <class... Parameters> std::tuple<Parameters...> copy(Parameters... arguments) {
    const std::tuple given(arguments...);
    if constexpr (makes_program)
      lengths_ = std::get<const std::size_t *>(given);
    else if constexpr (is_any_of<Slot, &D::clEnqueueFillBuffer>())
      opaque_bytes_ = std::get<3>(given);
    else if constexpr (is_any_of<Slot, &D::clEnqueueFillImage, &D::clCreateSubBuffer>())
      opaque_bytes_ = std::max(sizeof(cl_uint4), sizeof(cl_buffer_region));
    return {own(arguments)...};
  }

private:
  using D = cl_icd_dispatch;
  static constexpr bool makes_program =
      is_any_of<Slot, &D::clCreateProgramWithSource, &D::clCreateProgramWithBinary>();

  template <class T> T *keep(const T *items, std::size_t count) {
    if (items == nullptr) return nullptr;
    const auto kept = std::make_shared<std::vector<T>>(items, items + count);
    kept->emplace_back(); // Ends a string.
    copies_.push_back(kept);
    return kept->data();
  }

  template <class T> T own(T value) { return value; }
  /// Each list of handles or strings comes after its length.
  cl_uint own(cl_uint number) { return count_ = number; }
  template <class T> T *const *own(T *const *handles) { return keep(handles, count_); }
  const std::size_t *own(const std::size_t *sizes) {
    return keep(sizes, makes_program || is_any_of<Slot, &D::clEnqueueNDRangeKernel>() ? count_ : 3);
  }
  const char *own(const char *text) { return text ? keep(text, std::strlen(text)) : nullptr; }
  template <class Char> const Char **own(const Char **texts) {
    const Char **kept = keep(texts, count_);
    for (cl_uint i = 0; kept != nullptr && i < count_; ++i)
      kept[i] = keep(texts[i], lengths_ != nullptr
                                   ? lengths_[i]
                                   : std::strlen(reinterpret_cast<const char *>(texts[i])));
    return kept;
  }
  const cl_image_format *own(const cl_image_format *format) { return keep(format, 1); }
  const cl_image_desc *own(const cl_image_desc *description) { return keep(description, 1); }
  const void *own(const void *data) {
    return opaque_bytes_ != 0 ? keep(static_cast<const std::byte *>(data), opaque_bytes_) : data;
  }

  std::vector<std::shared_ptr<void>> copies_;
  cl_uint count_ = 0;
  const std::size_t *lengths_ = nullptr; ///< Of a program's sources or binaries.
  std::size_t opaque_bytes_ = 0;         ///< Of a pattern, a colour or a region.
};

template <auto Slot, class Function = std::remove_cvref_t<decltype(cl_icd_dispatch().*Slot)>>
struct Guarded;

template <auto Slot, class Result, class... Parameters>
struct Guarded<Slot, Result (*)(Parameters...)> {
  static std::shared_ptr<RemoteGuard> guard_of(const std::tuple<Parameters...> &arguments,
                                               int change) {
    using First = std::tuple_element_t<0, std::tuple<Parameters...>>;
    if constexpr (std::is_same_v<First, cl_uint>)
      return RemoteGuards::instance().find(*std::get<1>(arguments));
    else
      return RemoteGuards::instance().find(std::get<0>(arguments), change);
  }

  /// For a function that never waits for the server.
  template <int Change = 0> static cl_int local(Parameters... arguments) {
    const std::shared_ptr<RemoteGuard> guard = guard_of({arguments...}, 0);
    if (!guard->holds()) return CL_DEVICE_NOT_AVAILABLE;
    guard_of({arguments...}, Change);
    return (guard->real().*Slot)(arguments...);
  }

  template <int Change = 0> static Result remote(Parameters... arguments) {
    const std::shared_ptr<RemoteGuard> guard = guard_of({arguments...}, Change);
    auto reply = std::make_shared<Reply<Result>>();
    Inputs<Slot> inputs;
    const auto copies = inputs.copy(reply->redirect(arguments)...);
    if (!RemoteGuards::instance().run(*guard,
                                      [reply, inputs, copies, function = guard->real().*Slot] {
                                        reply->result = std::apply(function, copies);
                                      })) {
      reply = std::make_shared<Reply<Result>>();
      reply->status = CL_DEVICE_NOT_AVAILABLE;
      if constexpr (!std::is_pointer_v<Result>) reply->result = reply->status;
    }
    if constexpr (std::is_pointer_v<Result> && !std::is_same_v<Result, void *>)
      RemoteGuards::instance().add(reply->result, guard);
    RemoteGuards::instance().add(reply->event, guard);
    reply->deliver(std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...)));
    return reply->result;
  }
};

template <int Change, auto... Slots> void guard_local(cl_icd_dispatch &table) {
  ((table.*Slots = &Guarded<Slots>::template local<Change>), ...);
}

template <int Change, auto... Slots> void guard_remote(cl_icd_dispatch &table) {
  ((table.*Slots = &Guarded<Slots>::template remote<Change>), ...);
}

cl_icd_dispatch make_guarded_table() {
  using D = cl_icd_dispatch;
  D table{};
  guard_local<0, &D::clFlush, &D::clGetEventInfo, &D::clGetEventProfilingInfo,
              &D::clGetKernelArgInfo, &D::clGetKernelInfo, &D::clGetKernelWorkGroupInfo,
              &D::clGetProgramBuildInfo, &D::clGetProgramInfo, &D::clGetSupportedImageFormats,
              &D::clSetKernelArg>(table);
  guard_local<1, &D::clRetainEvent>(table);
  guard_local<-1, &D::clReleaseEvent>(table);
  guard_remote<0, &D::clBuildProgram, &D::clCompileProgram, &D::clCreateBuffer,
               &D::clCreateCommandQueue, &D::clCreateImage, &D::clCreateKernel,
               &D::clCreateProgramWithBinary, &D::clCreateProgramWithSource, &D::clCreateSampler,
               &D::clCreateSubBuffer, &D::clEnqueueCopyBuffer, &D::clEnqueueCopyBufferRect,
               &D::clEnqueueCopyBufferToImage, &D::clEnqueueCopyImageToBuffer,
               &D::clEnqueueFillBuffer, &D::clEnqueueFillImage, &D::clEnqueueMapBuffer,
               &D::clEnqueueMarker, &D::clEnqueueNDRangeKernel, &D::clEnqueueReadBuffer,
               &D::clEnqueueReadBufferRect, &D::clEnqueueReadImage, &D::clEnqueueUnmapMemObject,
               &D::clEnqueueWriteBuffer, &D::clEnqueueWriteBufferRect, &D::clEnqueueWriteImage,
               &D::clFinish, &D::clLinkProgram, &D::clWaitForEvents>(table);
  guard_remote<-1, &D::clReleaseCommandQueue, &D::clReleaseKernel, &D::clReleaseMemObject,
               &D::clReleaseProgram, &D::clReleaseSampler>(table);
  table.clReleaseContext = [](cl_context) -> cl_int { return CL_SUCCESS; };
  return table;
}

} // namespace

bool is_remote(cl_device_id device) {
  return device_info<std::string>(device, CL_DEVICE_VERSION).find("pocl-remote") !=
         std::string::npos;
}

cl_context guarded_context(cl_device_id device) {
  return RemoteGuards::instance().context_of(device);
}

void require_unblocked(cl_device_id device) { RemoteGuards::instance().require_unblocked(device); }

const cl_icd_dispatch &guarded_driver() {
  static const cl_icd_dispatch table = make_guarded_table();
  return table;
}

bool is_guarded(const void *object) { return RemoteGuards::instance().find(object) != nullptr; }

} // namespace clcl::exec
