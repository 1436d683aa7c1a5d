// clcl's C++ interface.
//
// Ownership: objects are shared handles. Copies refer to the same thing, and buffers, programs and
//            kernels keep their context alive. Only `Buffer::wrap` and `Argument` borrow memory.
// Threads:   any threads may call const members at the same time, also of one object.
// Errors:    calls throw `Error`. A launch that fails after it has returned makes a later call
//            throw, and so does every read of bytes that it lost.
#pragma once

#include <clcl/clcl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace clcl {

namespace detail {
class Container;
struct Access;
struct BufferState;
struct ContextState;
struct KernelState;
struct ProgramState;
struct ScheduleState;
} // namespace detail

/// What every call throws. The message names the cause; a failed build's includes the log.
class CLCL_EXPORT Error : public std::runtime_error {
public:
  Error(cl_int code, const std::string &message) : std::runtime_error(message), code_(code) {}
  /// The nearest OpenCL error code.
  cl_int code() const noexcept { return code_; }

private:
  cl_int code_;
};

/// An array, vector, span or the like, whose elements can be copied to a device.
template <class T>
concept Array = std::ranges::contiguous_range<T> && std::ranges::sized_range<T> &&
                std::is_trivially_copyable_v<std::ranges::range_value_t<T>>;

/// A device as its driver describes it.
struct Device {
  cl_device_id id = nullptr;
  std::string name;
  std::string platform;
  cl_device_type type = 0;
};

/// The devices that `list` selects from all platforms, in its order. Entries are separated by
/// commas: a number from `clcl devices`, `cpu`, `gpu`, `accelerator`, `all`, or `N/PARTS` for
/// device N partitioned equally. Empty means `CLCL_DEVICES`, or else all devices.
CLCL_EXPORT std::vector<Device> devices(std::string_view list = {});

/// Consecutive work-groups, counted along the dimension that clcl divides.
struct Chunk {
  std::uint64_t groups = 0;
  /// Its position in the context's devices. Without one, the first device that is free takes it.
  std::optional<std::size_t> device;
};

/// How the work-groups of a launch are handed to devices. Chunk sizes count work-groups.
class CLCL_EXPORT Schedule {
public:
  /// Cuts `groups` work-groups into chunks, in order, for `devices` devices. It runs inside the
  /// launch call, and must not use the context.
  using Function = std::function<std::vector<Chunk>(std::uint64_t groups, std::size_t devices)>;

  /// NAME[,CHUNK] as in `CLCL_SCHEDULE`: "auto", "static", "static,4", "dynamic,1" or "guided".
  explicit Schedule(std::string_view text);
  /// One share for each device of the context, in proportion to `weights`.
  static Schedule weighted(std::vector<double> weights);
  static Schedule custom(Function cut);

private:
  friend detail::Access;
  Schedule() = default;
  std::shared_ptr<const detail::ScheduleState> state_;
};

/// What the launches of one kernel have done so far.
struct KernelReport {
  std::string name;
  std::uint64_t launches = 0;
  std::uint64_t split_launches = 0;
  std::uint64_t fused_launches = 0;
  std::uint64_t job_launches = 0;    ///< Run beside other launches, fused or not.
  std::vector<std::uint64_t> groups; ///< Work-groups by device.
  std::vector<std::string> merges;   ///< The strategies used, such as "slice" or "diff".
  std::string reason;                ///< Why a launch stayed on one device; empty if none did.
};

/// What a context has done so far.
struct Report {
  std::uint64_t bytes_moved = 0; ///< Every copy into or out of a device.
  std::vector<KernelReport> kernels;
};

/// Devices from any platforms that work together.
class CLCL_EXPORT Context {
public:
  /// Over `clcl::devices()`.
  Context();
  /// Only the `id` of each device is needed, so it may be one of the program's own sub-devices.
  explicit Context(const std::vector<Device> &devices);

  /// Those that could be opened. Positions in this list are the numbers of devices everywhere else.
  std::vector<Device> devices() const;
  /// Waits for all launches. Only timing needs this: reading a buffer waits by itself.
  void finish() const;
  Report report() const;
  bool operator==(const Context &) const = default;

private:
  friend detail::Access;
  std::shared_ptr<detail::ContextState> state_;
};

/// Memory that kernels use. Its bytes move between the host and the devices only when needed.
/// Sizes and offsets are in bytes.
class CLCL_EXPORT Buffer {
public:
  /// With undefined contents. No buffer is empty.
  Buffer(const Context &context, std::size_t size);
  /// With a copy of `data`.
  template <Array T>
  Buffer(const Context &context, const T &data) : Buffer(context, std::span(data).size_bytes()) {
    write(data);
  }

  /// A buffer whose host copy is the caller's array, which must outlive it. The caller may touch
  /// the array only between `acquire` and the next other use of the buffer.
  static Buffer wrap(const Context &context, void *data, std::size_t size);
  template <Array T> static Buffer wrap(const Context &context, T &data) {
    return wrap(context, std::ranges::data(data), std::span(data).size_bytes());
  }

  std::size_t size() const;
  /// A buffer that shares these bytes.
  Buffer slice(std::size_t offset, std::size_t size) const;

  /// Each `read` and `write` has finished with `data` when it returns.
  void write(const void *data, std::size_t size, std::size_t offset = 0) const;
  void read(void *data, std::size_t size, std::size_t offset = 0) const;
  template <Array T> void write(const T &data) const {
    write(std::ranges::data(data), std::span(data).size_bytes());
  }
  template <Array T> void read(T &&data) const {
    read(std::ranges::data(data), std::span(data).size_bytes());
  }

  /// Repeats a pattern, whose size divides the buffer's, on the device that is likely to need it.
  void fill(const void *pattern, std::size_t size) const;
  /// Copies a buffer of the same size that shares no bytes with this one, wherever its bytes are.
  void copy_from(const Buffer &source) const;

  enum class Use { Read, Overwrite, ReadWrite };
  /// The host copy, brought up to date unless it is to be overwritten. It may be used as stated
  /// until the next other use of the buffer. Once a kernel has stored the buffer's address, that
  /// includes any launch that may follow a stored address.
  void *acquire(Use use = Use::ReadWrite) const;

private:
  friend detail::Access;
  Buffer() = default;
  std::shared_ptr<detail::BufferState> state_;
};

/// The kernels of one source file, built for a context. `options` are as for `clBuildProgram`.
class CLCL_EXPORT Program {
public:
  /// From a header that `add_balanced_kernel()` generated.
  Program(const Context &context, const ClclSource &source, std::string_view options = {});
  /// From OpenCL C, which `clcl-rewrite` rewrites in a child process. The result is cached.
  static Program from_source(const Context &context, std::string_view source,
                             std::string_view options = {});
  /// From a file of OpenCL C, which is rewritten and cached as by `from_source`. Its own folder is
  /// searched for includes.
  static Program from_file(const Context &context, const std::filesystem::path &path,
                           std::string_view options = {});

private:
  friend detail::Access;
  Program() = default;
  std::shared_ptr<detail::ProgramState> state_;
};

/// The index space of a launch, with one to three sizes in each list that is not empty.
struct Range {
  std::vector<std::size_t> global;
  std::vector<std::size_t> local = {}; ///< Empty lets clcl choose.
  std::vector<std::size_t> offset = {};
};

/// The argument for a `local` pointer.
struct Local {
  std::size_t bytes = 0;
};

/// A buffer, a container, `nullptr`, `Local`, or a value of the parameter's size. It refers to what
/// it was made from, which has to live until the launch call returns.
class Argument {
public:
  Argument(const Buffer &buffer) : buffer_(&buffer) {}
  Argument(std::nullptr_t) {}
  Argument(Local local) : size_(local.bytes) {}
  Argument(const void *value, std::size_t size) : value_(value), size_(size) {}
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>)
  Argument(const T &value) : value_(&value), size_(sizeof value) {}

private:
  friend detail::Access;
  friend detail::Container;
  /// Gives the buffer of the container at `value_`, if it has elements, as each launch begins.
  std::optional<Buffer> (*lend_)(const void *container, bool writes) = nullptr;
  const Buffer *buffer_ = nullptr;
  const void *value_ = nullptr;
  std::size_t size_ = 0;
};

/// One kernel of a program. It holds no arguments, so threads may launch it at the same time.
class CLCL_EXPORT Kernel {
public:
  Kernel(const Program &program, std::string_view name);

  /// This kernel under another schedule than `CLCL_SCHEDULE`, which defaults to "auto".
  Kernel with(const Schedule &schedule) const;
  /// This kernel on one of the context's devices, even if it cannot be split. Independent launches
  /// `in_background` run on their devices at the same time, at the cost of a thread switch.
  Kernel on(std::size_t device, bool in_background = false) const;
  /// How fast each device is at this kernel, with 1 for the fastest: as measured under `auto` and
  /// in the background, or else by the device's compute units and clock.
  std::vector<double> speeds() const;

  /// Launches the kernel. Launches and buffer operations take effect in the order of their calls;
  /// this one may return before its work is done, and independent launches may overlap.
  void run(const Range &range, std::span<const Argument> arguments) const;
  template <class... Ts> void operator()(const Range &range, const Ts &...arguments) const {
    run(range, std::array<Argument, sizeof...(Ts)>{Argument(arguments)...});
  }

private:
  friend detail::Access;
  explicit Kernel(std::shared_ptr<const detail::KernelState> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::KernelState> state_;
};

} // namespace clcl
