#include "resources/driver_spy.hpp"

#include <clcl/clcl.hpp>

#include "support/drivers.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

namespace clcl::test {

struct DriverSpy::State {
  cl_icd_dispatch &table;
  cl_icd_dispatch real = table;
  std::mutex mutex;
  Counts counts;
  std::map<cl_mem, std::pair<cl_context, std::size_t>> buffers;
  std::map<cl_context, std::uint64_t> bytes;
  std::vector<std::pair<std::uintptr_t, std::size_t>> mappings;
  bool holds_next = false;
  cl_event gate = nullptr; ///< What the launch that is held waits for.

  explicit State(cl_icd_dispatch &driver) : table(driver) {}

  static cl_mem create(cl_context context, cl_mem_flags flags, std::size_t size, void *host,
                       cl_int *status) {
    cl_mem buffer = state->real.clCreateBuffer(context, flags, size, host, status);
    const std::lock_guard lock(state->mutex);
    state->buffers[buffer] = {context, size};
    ++state->counts.allocations;
    state->counts.peak_bytes = std::max(state->counts.peak_bytes, state->bytes[context] += size);
    return buffer;
  }

  static cl_int release(cl_mem buffer) {
    {
      const std::lock_guard lock(state->mutex);
      if (const auto node = state->buffers.extract(buffer))
        state->bytes[node.mapped().first] -= node.mapped().second;
    }
    return state->real.clReleaseMemObject(buffer);
  }

  template <class... Rest>
  static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                   std::size_t offset, std::size_t size, Rest... rest) {
    void *start =
        state->real.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, rest...);
    const std::lock_guard lock(state->mutex);
    state->mappings.emplace_back(reinterpret_cast<std::uintptr_t>(start), size);
    return start;
  }

  static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                       const std::size_t *offset, const std::size_t *global,
                       const std::size_t *local, cl_uint count, const cl_event *list,
                       cl_event *event) {
    std::vector<cl_event> after(list, list + count);
    {
      const std::lock_guard lock(state->mutex);
      ++state->counts.kernels;
      state->counts.order += 'k';
      if (std::exchange(state->holds_next, false)) {
        void *context = nullptr;
        state->real.clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof context, &context, nullptr);
        state->gate = state->real.clCreateUserEvent(static_cast<cl_context>(context), nullptr);
        after.push_back(state->gate);
      }
    }
    return state->real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                              after.size(), after.empty() ? nullptr : after.data(),
                                              event);
  }

  /// Every transfer has its host pointer fourth from the end.
  template <auto Entry, auto Counter, class... Arguments>
  static cl_int transfer(Arguments... arguments) {
    auto *const pointer = std::get<sizeof...(Arguments) - 4>(std::tuple(arguments...));
    const auto host = reinterpret_cast<std::uintptr_t>(pointer);
    {
      const std::lock_guard lock(state->mutex);
      state->counts.order += std::is_const_v<std::remove_pointer_t<decltype(pointer)>> ? 'w' : 'r';
      state->counts.*Counter += std::ranges::any_of(
          state->mappings, [&](const auto &block) { return host - block.first < block.second; });
    }
    return (state->real.*Entry)(arguments...);
  }

  template <auto Entry, auto Counter> void count_transfers() {
    table.*Entry = transfer<Entry, Counter>;
  }
};

DriverSpy::DriverSpy() {
  cl_icd_dispatch *table = &open_dispatch_table(devices("0")[0].id);
  state = new State(*table);
  table->clCreateBuffer = State::create;
  table->clReleaseMemObject = State::release;
  table->clEnqueueMapBuffer = State::map;
  table->clEnqueueNDRangeKernel = State::launch;
  state->count_transfers<&cl_icd_dispatch::clEnqueueWriteBuffer, &Counts::pinned_transfers>();
  state->count_transfers<&cl_icd_dispatch::clEnqueueReadBuffer, &Counts::pinned_transfers>();
  state->count_transfers<&cl_icd_dispatch::clEnqueueWriteBufferRect, &Counts::pinned_rectangles>();
  state->count_transfers<&cl_icd_dispatch::clEnqueueReadBufferRect, &Counts::pinned_rectangles>();
}

DriverSpy::~DriverSpy() {
  state->table = state->real;
  delete std::exchange(state, nullptr);
}

DriverSpy::Counts DriverSpy::take() {
  const std::lock_guard lock(state->mutex);
  return std::exchange(state->counts, {});
}

void DriverSpy::hold_next_launch() {
  const std::lock_guard lock(state->mutex);
  state->holds_next = true;
}

void DriverSpy::let_go() {
  const std::lock_guard lock(state->mutex);
  state->real.clSetUserEventStatus(state->gate, CL_COMPLETE);
  state->real.clReleaseEvent(std::exchange(state->gate, nullptr));
}

} // namespace clcl::test
