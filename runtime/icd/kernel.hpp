#pragma once

#include "exec/launch/launch.hpp"
#include "icd/memory.hpp"
#include "icd/program.hpp"
#include "icd/svm.hpp"

namespace clcl::icd {

/// What a kernel knows of an argument besides its value.
struct Setting {
  metadata::ParameterKind kind = {};
  bool given = false;
  cl_mem handle = nullptr;
  std::weak_ptr<Memory> memory = {};
  /// For shared virtual memory: the allocation, and the address if the parameter is a pointer.
  std::weak_ptr<Svm> svm = {};
  const void *address = nullptr;
};

/// Programs see only the parameters that they wrote.
class Kernel : public Counted<Kernel, _cl_kernel, CL_INVALID_KERNEL> {
public:
  Kernel(Program &owner, std::shared_ptr<exec::Kernel> inner);
  ~Kernel() { --program->kernels; }

  const metadata::Parameter &parameter(cl_uint index) const {
    require(index < settings.size(), CL_INVALID_ARG_INDEX);
    return kernel->metadata().parameters[index];
  }
  /// Lets a program that was written for the parameters of a split source go on setting them all.
  /// Does nothing unless the kernel hides a parameter at `index`, of that size.
  void reveal_added_parameter(cl_uint index, std::size_t size);
  /// Rejects a launch for which the argument at `index` is not set. If clcl-rewrite has added that
  /// parameter, the first such launch says why it is the program's to set.
  [[noreturn]] void reject_unset(std::size_t index);
  void expect_svm() {
    if (!variant) variant = svm_variant(kernel);
  }
  /// The launch without its buffers and its range.
  exec::Launch copy_values() const;

  /// Reserves `launch` for this thread, unless another has it.
  bool start_use() { return (state_.fetch_or(InUse) & InUse) == 0; }
  /// Ends the reservation. With `keeps_buffers`, those stay in `launch` for the next call, until
  /// the program releases one of them: taking a reference to each costs as much as the rest of a
  /// call.
  void end_use(bool keeps_buffers);
  /// Has the context's kernels give up the buffers that they keep.
  static void drop_kept_buffers(Context &context);

  const std::shared_ptr<Program> program;
  std::shared_ptr<exec::Kernel> kernel;
  std::vector<Setting> settings;
  /// With the arguments' values. An enqueue call that has reserved it fills in the rest, and keeps
  /// the range, which has been checked, for the next.
  exec::Launch launch;
  bool has_range = false;
  bool has_buffers = false;    ///< Whether `launch` has kept them.
  bool buffers_changed = true; ///< Whether the program has set another since the last launch.
  /// The shared virtual memory that `clSetKernelExecInfo` has named.
  std::vector<std::weak_ptr<Svm>> indirect;
  /// Null until the kernel is first given shared virtual memory.
  std::shared_ptr<exec::Kernel> variant;

private:
  enum State : unsigned { InUse = 1, MustDrop = 2, Listed = 4 };
  void fit_settings();
  /// Lists the kernel as one that keeps buffers. Returns false if the program has released one.
  bool announce_buffers();

  std::atomic<unsigned> state_ = 0;
  std::atomic_flag explained_;
};

} // namespace clcl::icd
