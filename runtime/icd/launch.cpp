// The enqueue calls for kernels.
#include "exec/programs/argument_setter.hpp"
#include "icd/kernel.hpp"
#include "icd/queue.hpp"

#include <bit>

namespace clcl::icd {
namespace {

using std::size_t;

/// The kernel's launch with its buffers, for the length of one enqueue call.
class LaunchInUse {
public:
  explicit LaunchInUse(Kernel &kernel) : kernel_(kernel) {
    // Several threads may enqueue one kernel at once.
    if (!kernel.start_use()) copy_ = std::make_unique<exec::Launch>(kernel.copy_values());
  }
  ~LaunchInUse() {
    if (copy_) return;
    if (kernel_.variant) kernel_.launch.svm.clear();
    kernel_.end_use(keeps_buffers_);
  }
  LaunchInUse(const LaunchInUse &) = delete;
  LaunchInUse &operator=(const LaunchInUse &) = delete;

  exec::Launch &launch() { return copy_ ? *copy_ : kernel_.launch; }

  void add_buffers() {
    const bool same = !copy_ && !std::exchange(kernel_.buffers_changed, false) && !kernel_.variant;
    keeps_buffers_ = same && kernel_.has_buffers;
    if (!keeps_buffers_) keeps_buffers_ = look_up_buffers() && same;
  }

  /// Returns whether they may be kept. Programs free a buffer's host memory as soon as they have
  /// released it, and another thread might drop a kept one a moment later.
  bool look_up_buffers() {
    bool may_keep = true;
    auto argument = launch().arguments.begin();
    for (const Setting &setting : kernel_.settings) {
      if (!setting.given) kernel_.reject_unset(&setting - kernel_.settings.data());
      // Programs leave released buffers in parameters that the kernel no longer uses.
      std::shared_ptr<Memory> memory = setting.memory.lock();
      argument->range = memory ? memory->range : plan::Range();
      argument->image = memory ? memory->image : nullptr;
      if (argument->image) argument->value = exec::bytes_of(memory->image->size());
      may_keep = may_keep && (!memory || memory->host_pointer == nullptr);
      exec::Storage *const storage = memory ? memory->storage.get() : nullptr;
      argument->storage = {std::move(memory), storage};
      ++argument;
    }
    return may_keep;
  }

  /// After `add_buffers`: passes shared virtual memory by its address, and chooses the variant of
  /// the kernel if there is any.
  void add_svm() {
    exec::Launch &own = launch();
    const auto keep = [&](const std::weak_ptr<Svm> &weak) {
      const std::shared_ptr<Svm> svm = weak.lock();
      if (svm) own.svm.emplace_back(svm, svm->start());
      return svm != nullptr;
    };
    for (const std::weak_ptr<Svm> &svm : kernel_.indirect) keep(svm);
    for (size_t i = 0; i < own.arguments.size(); ++i) {
      const Setting &setting = kernel_.settings[i];
      exec::Argument &argument = own.arguments[i];
      argument.svm = keep(setting.svm) ? setting.address : nullptr;
      if (argument.svm != nullptr) argument.storage.reset(), argument.range = {};
    }
    own.kernel = own.svm.empty() ? kernel_.kernel : kernel_.variant;
  }

  void set_range(cl_uint dimensions, const size_t *offset, const size_t *global,
                 const size_t *local) {
    const auto padded = [&](const size_t *sizes, size_t rest) {
      plan::Index3 all{rest, rest, rest};
      for (cl_uint d = 0; sizes != nullptr && d < dimensions; ++d) all[d] = sizes[d];
      return all;
    };
    // Drivers take a local size of all zeros as an open one.
    const auto range = std::tuple(
        dimensions, padded(offset, 0), padded(global, 1),
        padded(local, 0) != plan::Index3{} ? std::optional(padded(local, 1)) : std::nullopt);
    exec::Launch &own = launch();
    auto last = std::tie(own.dimensions, own.offset, own.global, own.local);
    if (!copy_ && kernel_.has_range && last == range) return;
    last = range;
    if (!copy_) kernel_.has_range = false;
    try {
      exec::check_range(own);
    } catch (const exec::Error &error) {
      throw Rejection{error.code()};
    }
    if (!copy_) kernel_.has_range = true;
  }

private:
  Kernel &kernel_;
  std::unique_ptr<exec::Launch> copy_;
  bool keeps_buffers_ = false;
};

void enqueue_launch(cl_command_type type, cl_command_queue target, cl_kernel handle,
                    cl_uint dimensions, const size_t *offset, const size_t *global,
                    const size_t *local, const Events &events) {
  Queue &queue = Queue::from(target);
  Kernel &kernel = Kernel::from(handle);
  require(kernel.program->context == queue.context, CL_INVALID_CONTEXT);
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
  LaunchInUse use(kernel);
  use.add_buffers();
  if (kernel.variant) use.add_svm();
  const Request request{type, kernel.kernel->name(), events};
  // Since OpenCL 2.1, an empty range is a launch that does nothing.
  if (global == nullptr || std::find(global, global + dimensions, 0) != global + dimensions)
    return queue.enqueue_marker(request);
  use.set_range(dimensions, offset, global, local);
  queue.enqueue(request, [&](const exec::Command &command) { exec::run(use.launch(), command); });
}

void enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                   const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                   const cl_event *list, cl_event *result) {
  enqueue_launch(CL_COMMAND_NDRANGE_KERNEL, queue, kernel, dimensions, offset, global, local,
                 {count, list, result});
}

void enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *list,
                  cl_event *result) {
  const size_t one = 1;
  enqueue_launch(CL_COMMAND_TASK, queue, kernel, 1, nullptr, &one, &one, {count, list, result});
}

} // namespace

bool Kernel::announce_buffers() {
  const auto for_all = [&](auto test) {
    return std::ranges::all_of(settings, [&](const Setting &setting) {
      const std::shared_ptr<Memory> memory = setting.memory.lock();
      return !memory || test(*memory);
    });
  };
  // A thread that releases a buffer meanwhile either finds the kernel listed, or is seen below.
  for_all([](Memory &memory) { return memory.kept = true; });
  if (Context &context = *program->context; (state_.fetch_or(Listed) & Listed) == 0) {
    const exec::Lock lock(context.mutex());
    if (std::has_single_bit(context.keepers.size()))
      std::erase_if(context.keepers, [](const auto &keeper) { return keeper.expired(); });
    context.keepers.push_back(weak_from_this());
  }
  return for_all([](const Memory &memory) { return memory.references() != 0; });
}

void Kernel::end_use(bool keeps_buffers) {
  has_buffers = keeps_buffers && (has_buffers || announce_buffers());
  for (;; has_buffers = false) {
    if (!has_buffers) {
      if ((state_ & MustDrop) != 0) state_ &= ~MustDrop;
      for (exec::Argument &argument : launch.arguments)
        if (argument.storage) argument.image.reset(), argument.storage.reset();
    }
    unsigned state = state_ & ~MustDrop;
    if (state_.compare_exchange_strong(state, state & ~InUse)) return;
  }
}

void Kernel::drop_kept_buffers(Context &context) {
  exec::Lock lock(context.mutex());
  const auto keepers = std::exchange(context.keepers, {});
  lock.unlock();
  for (const std::weak_ptr<Kernel> &keeper : keepers)
    if (const std::shared_ptr<Kernel> kernel = keeper.lock()) {
      kernel->state_ &= ~Listed;
      // A thread that is using the kernel drops them when it is done.
      if ((kernel->state_.fetch_or(InUse | MustDrop) & InUse) == 0) kernel->end_use(false);
    }
}

void install_launch(cl_icd_dispatch &table) {
  table.clEnqueueNDRangeKernel = entry<enqueue_range>;
  table.clEnqueueTask = entry<enqueue_task>;
}

} // namespace clcl::icd
