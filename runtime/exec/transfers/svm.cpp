#include "exec/transfers/svm.hpp"

namespace clcl::exec {

void SvmAllocation::Free::operator()(std::byte *start) const {
  device->cl().clSVMFree(device->context(), start);
}

SvmAllocation::SvmAllocation(const std::shared_ptr<Memories> &memories, Device &device,
                             std::uint64_t size, unsigned alignment)
    : memories_(memories), memory_(static_cast<std::byte *>(device.cl().clSVMAlloc(
                                       device.context(), CL_MEM_READ_WRITE, size, alignment)),
                                   {&device}),
      storage_(std::make_shared<Storage>(memories, size)) {
  const std::string what =
      "allocating " + std::to_string(size) + " bytes of shared virtual memory on " + device.label();
  check(memory_ ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE, what);
  // OpenCL promises that such a buffer has the same bytes as the memory.
  Allocation buffer{create(what, device.cl().clCreateBuffer, device.context(),
                           CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size, start())};
  // Like an image, it is never worked on in the host copy.
  storage_->hold_as(nullptr);
  const Lock lock(memories->mutex());
  storage_->adopt(device, std::move(buffer), {0, size});
  storage_->written(storage_->memory(device), Range{0, size});
  storage_->anchor(device, Anchoring::Firm);
}

SvmAllocation::~SvmAllocation() {
  if (memories_->birthplace().abandoned()) {
    std::ignore = memory_.release();
    return;
  }
  Lock lock(memories_->mutex());
  const Fence uses = storage_->pending(device(), {0, storage_->size()}, true);
  lock.unlock();
  uses.wait_ignoring_errors();
}

void SvmLoan::add_claims(std::vector<Claim> &claims) {
  claims.push_back(Claim::on(*storage_, operand_.range, operand_.writes));
  claims.push_back(host_claim());
}

bool SvmLoan::is_quick(const Placement &) const {
  return kind_ == Kind::Unmap || Task(device_.lane(), {&operand_, 1}).starts_at_once();
}

void SvmLoan::run(Turn &turn) {
  const cl_icd_dispatch &cl = device_.cl();
  const bool maps = kind_ == Kind::Map;
  const auto enqueue = [&](cl_command_queue queue, cl_event *event) {
    return maps ? cl.clEnqueueSVMMap(queue, CL_FALSE, flags_, start_, operand_.range.size(), 0,
                                     nullptr, event)
                : cl.clEnqueueSVMUnmap(queue, start_, 0, nullptr, event);
  };
  Task task(turn.lane(device_), {&operand_, 1});
  if (maps) task.supply(turn.lock);
  task.start(turn.lock, {}, [&](auto enqueued) {
    enqueued(task.lane().submit(maps ? "a map" : "an unmap", turn.watch(), enqueue));
  });
  task.commit();
  turn.fence.add(task.completion());
  if (maps) turn.uses_host(host_claim(), task.completion());
}

} // namespace clcl::exec
