// The modelled driver's handles, and what its entry points share. It trusts its caller: the posing
// driver is the one that checks arguments.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>

#include "model.hpp"
#include "timeline.hpp"

#include <atomic>
#include <cstring>
#include <string>

namespace clcl::modelled {

using Table = cl_icd_dispatch;
extern Table modelled_table;

/// A handle points to this. It has no virtual functions, since the table must come first.
struct Object {
  const Table *table = &modelled_table;
  std::atomic<unsigned> references = 1;
};

struct Device : Object {
  Gpu gpu;
  Engine compute, upload, download;
};

struct Context : Object {
  std::vector<cl_device_id> devices;
};

struct Queue : Object {
  Device *device = nullptr;
  Stream stream;
};

template <class T> T &as(void *handle) { return *static_cast<T *>(handle); }

/// Gives the caller the one reference to `object`.
template <class Handle> Handle hand_out(Object *object, cl_int *status) {
  if (status != nullptr) *status = CL_SUCCESS;
  return reinterpret_cast<Handle>(object);
}

template <class Handle> cl_int retain(Handle handle) {
  ++as<Object>(handle).references;
  return CL_SUCCESS;
}

template <class T, class Handle> cl_int release(Handle handle) {
  if (--as<T>(handle).references == 0) delete &as<T>(handle);
  return CL_SUCCESS;
}

/// An entry point of any signature that only returns `Status`.
template <cl_int Status, class... Arguments> cl_int always(Arguments...) { return Status; }

/// The last three arguments of a `clGet*Info` call.
struct Answer {
  std::size_t room;
  void *value;
  std::size_t *needed;

  cl_int bytes(const void *data, std::size_t size) const {
    if (value != nullptr && room < size) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, data, size);
    if (needed != nullptr) *needed = size;
    return CL_SUCCESS;
  }
  template <class T> cl_int of(T one) const { return list(std::vector<T>{one}); }
  template <class T> cl_int list(const std::vector<T> &all) const {
    return bytes(all.data(), all.size() * sizeof(T)); // NOLINT(bugprone-sizeof-expression)
  }
  cl_int text(const std::string &text) const { return bytes(text.c_str(), text.size() + 1); }
};

/// The last three arguments of a `clEnqueue*` call.
struct Events {
  cl_uint count;
  const cl_event *waits;
  cl_event *result;
};

/// Appends a command that occupies `engine`, if any, for `duration`.
cl_int enqueue(Queue &queue, Engine *engine, double duration, Events events, bool blocking = false);

void add_memory_entries(Table &table);
void add_program_entries(Table &table);
void add_queue_entries(Table &table);

} // namespace clcl::modelled
