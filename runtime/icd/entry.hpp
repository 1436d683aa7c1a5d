// What all entry points share: turning exceptions into codes, and answering `clGet...Info`.
#pragma once

#include "icd/object.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace clcl::icd {

/// The code for the exception that is being handled. A failure, as opposed to a rejected call, is
/// also explained on standard error, since a code alone cannot name its cause.
cl_int current_code() noexcept;

/// Returns `code`, and counts it for the summary as an error that the program got from the function
/// in whose slot `entry_point` is. An entry point that is in no slot counts for nothing.
cl_int refused(const void *entry_point, cl_int code) noexcept;

template <auto Function, auto Shortcut = nullptr> struct Entry;

template <class... Parameters, void (*Function)(Parameters...), auto Shortcut>
struct Entry<Function, Shortcut> {
  static cl_int call(Parameters... parameters) noexcept {
    if constexpr (!std::is_null_pointer_v<decltype(Shortcut)>)
      if (Shortcut(parameters...)) return CL_SUCCESS;
    return call_function(parameters...);
  }
  [[gnu::noinline]] static cl_int call_function(Parameters... parameters) noexcept {
    const exec::ActiveCall active;
    try {
      Function(parameters...);
      return CL_SUCCESS;
    } catch (...) {
      return refused(reinterpret_cast<const void *>(&call), current_code());
    }
  }
};

template <class Result, class... Parameters, Result *(*Function)(Parameters...)>
struct Entry<Function> {
  static Result *call(Parameters... parameters, cl_int *status) noexcept {
    const exec::ActiveCall active;
    try {
      Result *result = Function(parameters...);
      if (status != nullptr) *status = CL_SUCCESS;
      return result;
    } catch (...) {
      const cl_int code = refused(reinterpret_cast<const void *>(&call), current_code());
      if (status != nullptr) *status = code;
      return nullptr;
    }
  }
};

/// The entry point for a function that throws. One that returns nothing gets a status as its
/// result; one that returns a pointer gets the trailing `errcode_ret` parameter.
/// `Shortcut` is tried first, and returns whether it has done the call. It must take no lock.
template <auto Function, auto Shortcut = nullptr>
constexpr auto entry = &Entry<Function, Shortcut>::call;

/// The last three parameters of a `clGet...Info` call.
struct Answer {
  std::size_t capacity;
  void *value;
  std::size_t *size;

  void bytes(const void *data, std::size_t count) const;
  void text(const std::string &text) const { bytes(text.c_str(), text.size() + 1); }
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer may be a handle
  template <class T> void as(std::type_identity_t<T> answer) const { bytes(&answer, sizeof(T)); }
  template <class T> void list(const std::vector<T> &items) const {
    bytes(items.data(), std::span(items).size_bytes());
  }
};

template <auto Function> struct InfoEntry;

template <class... Keys, void (*Function)(const Answer &, Keys...)> struct InfoEntry<Function> {
  static void call(Keys... keys, std::size_t capacity, void *value, std::size_t *size) {
    Function({capacity, value, size}, keys...);
  }
};

/// The entry point for a function that takes an `Answer` and then the query's other parameters.
template <auto Function> constexpr auto info_entry = entry<&InfoEntry<Function>::call>;

/// Fills the three parameters by which a call returns a list: a capacity, items and a count.
template <class T>
void return_list(const std::vector<T> &items, cl_uint capacity, T *out, cl_uint *count) {
  require(out == nullptr || capacity > 0, CL_INVALID_VALUE);
  for (std::size_t i = 0; out != nullptr && i < items.size() && i < capacity; ++i)
    out[i] = items[i];
  if (count != nullptr) *count = items.size();
}

/// A list of names and values up to and with its closing zero; empty for a null list.
template <class T> std::vector<T> copy_properties(const T *properties) {
  if (properties == nullptr) return {};
  const T *end = properties;
  while (*end != 0) end += 2;
  return {properties, end + 1};
}

// Each family of entry points fills its own slots.
void install_platform(cl_icd_dispatch &table);
void install_device_info(cl_icd_dispatch &table);
void install_context(cl_icd_dispatch &table);
void install_queue(cl_icd_dispatch &table);
void install_event(cl_icd_dispatch &table);
void install_memory(cl_icd_dispatch &table);
void install_image(cl_icd_dispatch &table);
void install_sampler(cl_icd_dispatch &table);
void install_program(cl_icd_dispatch &table);
void install_kernel(cl_icd_dispatch &table);
void install_launch(cl_icd_dispatch &table);
void install_transfers(cl_icd_dispatch &table);
void install_mapping(cl_icd_dispatch &table);
void install_svm(cl_icd_dispatch &table);

} // namespace clcl::icd
