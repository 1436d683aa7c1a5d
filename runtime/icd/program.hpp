#pragma once

#include "icd/binary.hpp"
#include "icd/context.hpp"

namespace clcl::icd {

class Program : public Counted<Program, _cl_program, CL_INVALID_PROGRAM> {
public:
  explicit Program(Context &owner) : context(owner.shared_from_this()) {}

  /// What the latest build, compilation or link gave.
  struct State {
    cl_build_status status = CL_BUILD_NONE;
    std::string options;
    std::string log;
    Binary binary;
    std::shared_ptr<exec::Program> executable;
    /// Valid if the executable is a split source that shows its original parameters. It builds that
    /// text again as ordinary source, for a program that sets the added parameters itself.
    std::shared_future<std::shared_ptr<exec::Program>> with_added_parameters;
    /// Why a split source with a trailer was built as ordinary source. Otherwise empty.
    std::string trailer_refusal;
  };
  /// A state is replaced and never changed, so queries need not wait for a build.
  std::shared_ptr<const State> state();
  /// Replaces the state with what `step` makes of it; a step that throws `exec::Error` fails with
  /// that log. Returns the status. Rejects the call while kernels or another step use the program.
  cl_int advance(const char *options, const std::function<void(State &)> &step);

  const std::shared_ptr<Context> context;
  std::optional<std::string> source;
  /// What `clCreateProgramWithIL` was given.
  struct Module {
    std::string bytes;
    const exec::DeviceInfo &device;
    exec::Owned<cl_program> trial; ///< That device's program, which judges the constants.
  };
  std::optional<Module> spirv;
  exec::SpecializationConstants constants GUARDED_BY(context_mutex);
  std::atomic<std::size_t> kernels = 0;

private:
  std::shared_ptr<const State> state_ GUARDED_BY(context_mutex) = std::make_shared<State>();
};

} // namespace clcl::icd
