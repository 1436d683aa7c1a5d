#include "support/plain_opencl.hpp"

#include "faulty_driver.hpp"
#include "support/drivers.hpp"

#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>

namespace clcl::test {
namespace {

using Table = cl_icd_dispatch;
using Lock = std::unique_lock<std::mutex>;

/// What the code under test holds a reference to.
struct Held {
  cl_context context = nullptr;
  std::string maker;
  int references = 0;
  bool failed = false; ///< For an event; for a queue, until a wait has told of it.
};

struct Trial {
  Fault fault = Fault::Refusal;
  std::uint64_t victim = 0;
  std::uint64_t calls = 0;
  std::optional<std::string> struck;
  cl_context stricken = nullptr;
  std::map<const void *, Held> held;
  std::string misuse;
};

struct Drivers {
  std::map<const Table *, Table> real;
  cl_device_id last_device = nullptr;

  std::mutex mutex;
  std::condition_variable changed;
  std::optional<Trial> trial;
  std::uint64_t ended = 0; ///< Trials.
  std::map<cl_device_id, cl_context> contexts;
  cl_context remote_context = nullptr; ///< clcl keeps it from one trial to the next.
  std::map<std::pair<cl_context, std::string>, cl_program> programs;
  std::map<cl_program, bool> built; ///< For each of those.
};

Drivers &drivers = *new Drivers;

const Table &real_of(const void *object) {
  return drivers.real.at(*static_cast<const Table *const *>(object));
}

void hold(const void *object, cl_context context, const std::string &maker, bool failed = false) {
  const Lock lock(drivers.mutex);
  if (!drivers.trial || object == nullptr) return;
  Held &held = drivers.trial->held[object];
  held = {context, maker, held.references + 1, failed};
}

/// Sets whether the object has failed, if that is given, and returns whether it had.
bool has_failed(const void *object, std::optional<bool> from_now = std::nullopt) {
  const Lock lock(drivers.mutex);
  if (!drivers.trial || !drivers.trial->held.contains(object)) return false;
  bool &failed = drivers.trial->held[object].failed;
  return std::exchange(failed, from_now.value_or(failed));
}

enum class Kind : std::uint8_t { Local, Remote, Command };

struct Verdict {
  cl_context context = nullptr;
  std::optional<Fault> fault;
};

/// Counts a call on `object`, and decides its fate.
Verdict judge(const char *name, Kind kind, const void *object, cl_context new_context = nullptr) {
  Lock lock(drivers.mutex);
  if (!drivers.trial) return {};
  Trial &trial = *drivers.trial;
  if (object != nullptr && object == drivers.remote_context) new_context = drivers.remote_context;
  if (new_context == nullptr && !trial.held.contains(object)) {
    trial.misuse += std::string(name) + " on a released object\n";
    return {nullptr, Fault::Refusal};
  }
  cl_context context = new_context != nullptr ? new_context : trial.held[object].context;
  const bool late = trial.fault == Fault::Skipped || trial.fault == Fault::Garbled;
  const bool eligible = trial.fault == Fault::Silence ? context == drivers.remote_context
                                                      : !late || kind == Kind::Command;
  const bool strikes = eligible && ++trial.calls == trial.victim;
  if (strikes) trial.struck = name, trial.stricken = context;
  const bool lasting = trial.fault == Fault::Loss || trial.fault == Fault::Silence;
  if (!strikes && !(lasting && context == trial.stricken)) return {context};
  if (trial.fault != Fault::Silence) return {context, trial.fault};
  if (kind != Kind::Local)
    drivers.changed.wait(lock, [ended = drivers.ended] { return drivers.ended != ended; });
  return {context, Fault::Silence};
}

template <class T, class... Arguments> T first_of_type(Arguments... arguments) {
  std::optional<T> found;
  const auto look = [&]<class U>(U argument) {
    if constexpr (std::is_same_v<U, T>)
      if (!found) found = argument;
  };
  (look(arguments), ...);
  return found.value_or(T());
}

template <class... Arguments> auto last_of(Arguments... arguments) {
  return std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
}

template <auto Slot> const char *slot_name = nullptr;

template <auto Slot, class Object, class... Rest> auto faulty_create(Object object, Rest... rest) {
  const Verdict verdict = judge(slot_name<Slot>, Kind::Remote, object);
  decltype((real_of(object).*Slot)(object, rest...)) made = nullptr;
  if (!verdict.fault)
    made = (real_of(object).*Slot)(object, rest...);
  else if (cl_int *status = last_of(rest...))
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if constexpr (!std::is_same_v<decltype(made), void *>)
    hold(made, verdict.context, slot_name<Slot>);
  return made;
}

template <auto Slot, class Object, class... Rest> cl_int faulty_call(Object object, Rest... rest) {
  if (judge(slot_name<Slot>, Kind::Local, object).fault) return CL_OUT_OF_RESOURCES;
  return (real_of(object).*Slot)(object, rest...);
}

template <auto Slot, int Change, class Object> cl_int counted(Object object) {
  {
    const Lock lock(drivers.mutex);
    if (drivers.trial) {
      auto &held = drivers.trial->held;
      if (!held.contains(object)) {
        drivers.trial->misuse += std::string(slot_name<Slot>) + " on a released object\n";
        return CL_INVALID_VALUE;
      }
      held[object].references += Change;
      if (held[object].references == 0) held.erase(object);
    }
  }
  drivers.changed.notify_all();
  return (real_of(object).*Slot)(object);
}

template <auto A, auto B> constexpr bool same_slot = false;
template <auto A> constexpr bool same_slot<A, A> = true;

/// Does what a command that breaks off half-way might.
template <auto Slot, class... Rest> void garble(cl_command_queue queue, Rest... rest) {
  const Table &real = real_of(queue);
  const std::tuple arguments(rest...);
  const auto spoil = [&](cl_mem buffer, std::size_t offset) {
    const unsigned char noise = 0xA5;
    real.clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, 1, &noise, 0, nullptr, nullptr);
  };
  if constexpr (same_slot<Slot, &Table::clEnqueueReadBuffer>) {
    std::memset(std::get<4>(arguments), 0xA5, std::get<3>(arguments));
  } else if constexpr (same_slot<Slot, &Table::clEnqueueWriteBuffer>) {
    spoil(std::get<0>(arguments), std::get<2>(arguments));
  } else if constexpr (same_slot<Slot, &Table::clEnqueueCopyBuffer>) {
    spoil(std::get<1>(arguments), std::get<3>(arguments));
  } else if constexpr (same_slot<Slot, &Table::clEnqueueNDRangeKernel>) {
    auto unwatched = arguments;
    std::get<cl_event *>(unwatched) = nullptr;
    for (int i = 0; i < 2; ++i)
      std::apply([&](auto... given) { (real.*Slot)(queue, given...); }, unwatched);
  }
}

template <auto Slot, bool MayBlock, class... Rest>
cl_int faulty_command(cl_command_queue queue, Rest... rest) {
  const bool blocking = MayBlock && first_of_type<cl_bool>(rest...) != CL_FALSE;
  const auto [context, fault] = judge(slot_name<Slot>, Kind::Command, queue);
  if (fault == Fault::Silence || (fault && context == nullptr)) return CL_DEVICE_NOT_AVAILABLE;
  const Table &real = real_of(queue);
  cl_event *event = last_of(rest...);
  if (fault && (blocking || fault == Fault::Garbled)) {
    real.clFinish(queue);
    garble<Slot>(queue, rest...);
  }
  if (fault && (blocking || fault == Fault::Refusal || fault == Fault::Loss))
    return CL_OUT_OF_RESOURCES;

  cl_int status = CL_SUCCESS;
  if (!fault)
    status = (real.*Slot)(queue, rest...);
  else if (has_failed(queue, true); event != nullptr)
    status = real.clEnqueueMarker(queue, event);
  if (status != CL_SUCCESS) return status;
  if (blocking && has_failed(queue, false)) {
    if (event != nullptr) real.clReleaseEvent(*event);
    return CL_OUT_OF_RESOURCES;
  }
  if (event != nullptr) hold(*event, context, slot_name<Slot>, has_failed(queue));
  return CL_SUCCESS;
}

cl_int faulty_finish(cl_command_queue queue) {
  const cl_int status = real_of(queue).clFinish(queue);
  const bool faulty = judge("clFinish", Kind::Remote, queue).fault.has_value();
  return has_failed(queue, false) || faulty ? CL_OUT_OF_RESOURCES : status;
}

cl_int faulty_wait(cl_uint count, const cl_event *events) {
  cl_event first = events[0];
  const cl_int status = real_of(first).clWaitForEvents(count, events);
  if (judge("clWaitForEvents", Kind::Remote, first).fault) return CL_OUT_OF_RESOURCES;
  return has_failed(first) ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : status;
}

cl_int faulty_event_info(cl_event event, cl_event_info name, std::size_t size, void *value,
                         std::size_t *needed) {
  const cl_int status = real_of(event).clGetEventInfo(event, name, size, value, needed);
  if (auto *state = static_cast<cl_int *>(value);
      name == CL_EVENT_COMMAND_EXECUTION_STATUS && *state == CL_COMPLETE && has_failed(event))
    *state = CL_OUT_OF_RESOURCES;
  return status;
}

cl_int faulty_device_info(cl_device_id device, cl_device_info name, std::size_t size, void *value,
                          std::size_t *needed) {
  Lock lock(drivers.mutex);
  if (drivers.trial && drivers.trial->fault == Fault::Silence && device == drivers.last_device) {
    static constexpr char version[] = "OpenCL 3.0 pocl-remote";
    if (name == CL_DEVICE_AVAILABLE && drivers.trial->struck) return CL_DEVICE_NOT_AVAILABLE;
    if (name == CL_DEVICE_VERSION) {
      if (value != nullptr) std::memcpy(value, version, std::min(size, sizeof version));
      if (needed != nullptr) *needed = sizeof version;
      return CL_SUCCESS;
    }
  }
  lock.unlock();
  return real_of(device).clGetDeviceInfo(device, name, size, value, needed);
}

cl_context
faulty_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
               void(CL_CALLBACK *notify)(const char *, const void *, std::size_t, void *),
               void *data, cl_int *status) {
  const Table &real = real_of(devices[0]);
  Lock lock(drivers.mutex);
  if (!drivers.trial) return real.clCreateContext(properties, count, devices, notify, data, status);
  const bool remote = drivers.trial->fault == Fault::Silence && devices[0] == drivers.last_device;
  cl_context &context = remote ? drivers.remote_context : drivers.contexts[devices[0]];
  if (context == nullptr)
    context = real.clCreateContext(properties, count, devices, notify, data, status);
  lock.unlock();
  const bool faulty = judge("clCreateContext", Kind::Remote, nullptr, context).fault.has_value();
  *status = faulty ? CL_OUT_OF_HOST_MEMORY : real.clRetainContext(context);
  if (faulty) return nullptr;
  hold(context, context, "clCreateContext");
  return context;
}

/// Reuses the context's earlier program from the same source or binary, if there is one.
template <auto Slot, class... Rest> cl_program faulty_program(cl_context context, Rest... rest) {
  const Verdict verdict = judge(slot_name<Slot>, Kind::Remote, context);
  const Table &real = real_of(context);
  if (!verdict.fault && verdict.context == nullptr) return (real.*Slot)(context, rest...);
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  cl_program program = nullptr;
  if (!verdict.fault) {
    const void *text = first_of_type<const char **>(rest...);
    if (text == nullptr) text = first_of_type<const unsigned char **>(rest...);
    const std::string key(*static_cast<const char *const *>(text),
                          *first_of_type<const std::size_t *>(rest...));
    Lock lock(drivers.mutex);
    cl_program &kept = drivers.programs[{context, key}];
    if (kept == nullptr) kept = (real.*Slot)(context, rest...);
    drivers.built.emplace(program = kept, false);
    lock.unlock();
    status = real.clRetainProgram(program);
    hold(program, context, slot_name<Slot>);
  }
  if (cl_int *out = last_of(rest...)) *out = status;
  return program;
}

template <class... Rest> cl_int faulty_build(cl_program program, Rest... rest) {
  const Verdict verdict = judge("clBuildProgram", Kind::Remote, program);
  if (verdict.fault) return CL_OUT_OF_RESOURCES;
  if (const Lock lock(drivers.mutex);
      drivers.built.contains(program) && std::exchange(drivers.built[program], true))
    return CL_SUCCESS;
  return real_of(program).clBuildProgram(program, rest...);
}

#define CLCL_WRAP(name, wrapper, ...)                                                              \
  slot_name<&Table::name> = #name, table.name = wrapper<&Table::name __VA_OPT__(, ) __VA_ARGS__>

void wrap(Table &table) {
  CLCL_WRAP(clCreateBuffer, faulty_create);
  CLCL_WRAP(clCreateCommandQueue, faulty_create);
  CLCL_WRAP(clCreateImage, faulty_create);
  CLCL_WRAP(clCreateKernel, faulty_create);
  CLCL_WRAP(clCreateProgramWithBinary, faulty_program);
  CLCL_WRAP(clCreateProgramWithSource, faulty_program);
  CLCL_WRAP(clCreateSampler, faulty_create);
  CLCL_WRAP(clCreateSubBuffer, faulty_create);
  CLCL_WRAP(clEnqueueMapBuffer, faulty_create);
  CLCL_WRAP(clGetKernelArgInfo, faulty_call);
  CLCL_WRAP(clGetKernelInfo, faulty_call);
  CLCL_WRAP(clGetKernelWorkGroupInfo, faulty_call);
  CLCL_WRAP(clGetProgramInfo, faulty_call);
  CLCL_WRAP(clSetKernelArg, faulty_call);
  CLCL_WRAP(clEnqueueCopyBuffer, faulty_command, false);
  CLCL_WRAP(clEnqueueCopyBufferRect, faulty_command, false);
  CLCL_WRAP(clEnqueueCopyBufferToImage, faulty_command, false);
  CLCL_WRAP(clEnqueueCopyImage, faulty_command, false);
  CLCL_WRAP(clEnqueueCopyImageToBuffer, faulty_command, false);
  CLCL_WRAP(clEnqueueFillBuffer, faulty_command, false);
  CLCL_WRAP(clEnqueueMarker, faulty_command, false);
  CLCL_WRAP(clEnqueueNDRangeKernel, faulty_command, false);
  CLCL_WRAP(clEnqueueReadBuffer, faulty_command, true);
  CLCL_WRAP(clEnqueueReadBufferRect, faulty_command, true);
  CLCL_WRAP(clEnqueueReadImage, faulty_command, true);
  CLCL_WRAP(clEnqueueWriteBuffer, faulty_command, true);
  CLCL_WRAP(clEnqueueWriteBufferRect, faulty_command, true);
  CLCL_WRAP(clEnqueueWriteImage, faulty_command, true);
  CLCL_WRAP(clRetainEvent, counted, 1);
  CLCL_WRAP(clReleaseCommandQueue, counted, -1);
  CLCL_WRAP(clReleaseContext, counted, -1);
  CLCL_WRAP(clReleaseEvent, counted, -1);
  CLCL_WRAP(clReleaseKernel, counted, -1);
  CLCL_WRAP(clReleaseMemObject, counted, -1);
  CLCL_WRAP(clReleaseProgram, counted, -1);
  CLCL_WRAP(clReleaseSampler, counted, -1);
  table.clBuildProgram = faulty_build;
  table.clCreateContext = faulty_context;
  table.clFinish = faulty_finish;
  table.clGetDeviceInfo = faulty_device_info;
  table.clGetEventInfo = faulty_event_info;
  table.clWaitForEvents = faulty_wait;
}

#undef CLCL_WRAP

} // namespace

FaultyDriver::FaultyDriver(Fault fault, std::uint64_t victim) {
  if (drivers.real.empty())
    for (const cl::Device &device : plain_devices()) {
      drivers.last_device = device();
      if (Table &table = open_dispatch_table(device()); drivers.real.emplace(&table, table).second)
        wrap(table);
    }
  const Lock lock(drivers.mutex);
  drivers.trial = Trial{fault, victim};
}

FaultyDriver::~FaultyDriver() {
  const Lock lock(drivers.mutex);
  drivers.trial.reset();
  ++drivers.ended;
  drivers.changed.notify_all();
}

std::optional<std::string> FaultyDriver::struck() const {
  const Lock lock(drivers.mutex);
  return drivers.trial->struck;
}

std::string FaultyDriver::misuse() const {
  Lock lock(drivers.mutex);
  const Trial &trial = *drivers.trial;
  std::string left;
  drivers.changed.wait_for(lock, std::chrono::seconds(60), [&] {
    left.clear();
    for (const auto &[object, held] : trial.held)
      if (trial.fault != Fault::Silence ||
          (held.context != trial.stricken && object != drivers.remote_context))
        left += "an object from " + held.maker + " was not released\n";
    return left.empty();
  });
  return trial.misuse + left;
}

} // namespace clcl::test
