#pragma once

#include "exec/programs/recipe.hpp"
#include "exec/programs/timing_store.hpp"

#include <future>

namespace clcl::exec {

class Kernel;

/// Kernels for all devices of an engine. Each device builds when first asked to. Thread-safe.
class Program : public std::enable_shared_from_this<Program> {
public:
  /// Returns once one device has built it. If none can, throws the first one's status and log.
  static std::shared_ptr<Program> build(std::shared_ptr<Members> members, const Rewritten &source,
                                        std::string_view options = {});
  /// Builds a program that is not rewritten. Its kernels run on one device, for `reason`.
  static std::shared_ptr<Program> pass_through(std::shared_ptr<Members> members, Recipe recipe,
                                               const std::string &reason,
                                               const Signatures &known = {});
  ~Program();

  Members &members() const { return *members_; }
  const metadata::Program &metadata() const { return metadata_; }
  /// The warnings of the rewriter and of the first build.
  const std::string &log() const { return log_; }
  /// Null for a program that is not rewritten.
  const std::shared_ptr<TimingStore> &timings() const { return timings_; }
  /// Null for a program that is not rewritten.
  const std::shared_ptr<const ProgramSource> &source() const { return source_; }
  /// The best device that could build it.
  Device &first_device() const { return members_->device(first_); }
  std::vector<std::string> kernel_names() const;
  /// Null if there is none of that name.
  std::shared_ptr<Kernel> kernel(std::string_view name);

  /// Starts the device's build in the background, unless it has been started.
  std::shared_future<Build> request(Device &device);
  /// Whether the device's build is over, successful or not.
  bool ready(const Device &device);
  /// Has later builds on the first device load the driver's binary, even if that takes long to
  /// make. It is for programs that store binaries, and so would make that one without clcl too.
  void store_binary();

private:
  Program(std::shared_ptr<Members> members, Recipe recipe);
  /// Builds on the best device that can, and returns its program.
  cl_program build_first();
  void adopt(metadata::Program metadata);

  std::shared_ptr<Members> members_;
  Recipe recipe_;
  std::shared_ptr<const ProgramSource> source_;
  metadata::Program metadata_;
  std::string log_;
  std::size_t first_ = 0;
  std::atomic<bool> stored_binary_ = false;
  std::shared_ptr<TimingStore> timings_;
  Mutex mutex_;
  std::vector<std::shared_future<Build>> builds_ GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

} // namespace clcl::exec
