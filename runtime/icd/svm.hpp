// Coarse-grained shared virtual memory: whose an address is, and whether the host has it mapped.
#pragma once

#include "exec/transfers/svm.hpp"
#include "icd/queue.hpp"

namespace clcl::icd {

/// What one call of `clSVMAlloc` gave. Commands, and buffers over it, keep it alive.
class Svm : public exec::SvmAllocation, public std::enable_shared_from_this<Svm> {
public:
  using SvmAllocation::SvmAllocation;

  /// The allocation with the byte at `pointer`, or null.
  static std::shared_ptr<Svm> at(Context &context, const void *pointer);
  /// The allocation with the byte at `pointer`, or null. It is also null if `size` bytes there are
  /// mapped, and so host memory. Rejects the call if they pass the allocation's end.
  static std::shared_ptr<Svm> unless_mapped(Context &context, const void *pointer,
                                            std::uint64_t size);

  /// The storage, by a pointer that keeps this object alive.
  std::shared_ptr<exec::Storage> share() { return {shared_from_this(), &storage()}; }
  std::uint64_t offset_of(const void *pointer) const {
    return static_cast<const std::byte *>(pointer) - start();
  }
  /// The range of `size` bytes from `pointer`. Rejects the call with `code` if they pass the end.
  plan::Range locate(const void *pointer, std::uint64_t size, cl_int code = CL_INVALID_VALUE) const;

  void map(Queue &queue, const Request &request, plan::Range range, cl_map_flags flags);
  /// Ends a mapping. Rejects a pointer at which none starts.
  void unmap(Queue &queue, const Request &request, const void *pointer);

private:
  struct Mapping {
    plan::Range range;
    cl_map_flags flags;
    exec::Receipt receipt; ///< Of the map.
  };
  std::vector<Mapping> mappings_ GUARDED_BY(context_mutex);
};

/// Enqueues a transfer. One that writes `target`, which may be null, belongs on that memory's
/// device.
template <class Transfer>
void enqueue_into(const Svm *target, Queue &queue, const Request &request, Transfer transfer) {
  queue.enqueue(request, [&](exec::Command &command) {
    if (target != nullptr) command.placement.device = target->device().index();
    exec::run(std::move(transfer), command);
  });
}

/// A kernel of the same code for the launches that use shared virtual memory. It counts as
/// following addresses, which keeps it whole, on the memory's device, and in order with the
/// memory's other uses.
std::shared_ptr<exec::Kernel> svm_variant(const std::shared_ptr<exec::Kernel> &kernel);

} // namespace clcl::icd
