// What stands behind the handles of the public interface.
#pragma once

#include "exec/engine.hpp"

#include <clcl/clcl.hpp>

namespace clcl::detail {

struct ContextState {
  explicit ContextState(std::shared_ptr<exec::Engine> opened) : engine(std::move(opened)) {}
  /// Starts the launches that are held back, which would otherwise keep the engine alive.
  ~ContextState() {
    engine->flush();
    if (engine->birthplace().abandoned()) exec::keep_for_good(std::move(engine));
  }
  ContextState(const ContextState &) = delete;
  ContextState &operator=(const ContextState &) = delete;

  std::shared_ptr<exec::Engine> engine;
};

struct BufferState {
  std::shared_ptr<exec::Storage> storage;
  plan::Range range;
  /// Ends with the buffer and its slices. A job may hold the storage longer than the program holds
  /// the buffer.
  std::shared_ptr<void> loan = {};
};

struct ProgramState {
  std::shared_ptr<exec::Program> program;
};

struct KernelState {
  std::shared_ptr<exec::Kernel> kernel;
  std::optional<Schedule> schedule = {};
  std::optional<std::size_t> device = {};
  bool in_background = false;
};

struct ScheduleState {
  plan::Schedule schedule;
};

struct Access {
  template <class Handle> static const auto &state(const Handle &handle) {
    if (!handle.state_) throw Error(CL_INVALID_VALUE, "an object was used after it was moved from");
    return *handle.state_;
  }
  /// Throws unless `given` suits the kernel's parameter at `index`.
  static exec::Argument convert(const exec::Kernel &kernel, std::size_t index,
                                const Argument &given);
};

/// Calls `function`, and turns whatever it throws into the public `Error`.
template <class Function> decltype(auto) translated(Function function) {
  const exec::ActiveCall call;
  try {
    return function();
  } catch (const Error &) {
    throw;
  } catch (const std::exception &) {
    const exec::Error error = exec::current_error();
    throw Error(error.code(), error.what());
  }
}

} // namespace clcl::detail
