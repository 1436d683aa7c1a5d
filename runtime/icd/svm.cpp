#include "icd/svm.hpp"

namespace clcl::icd {

std::shared_ptr<Svm> Svm::at(Context &context, const void *pointer) {
  if (!context.has_had_svm) return nullptr;
  const exec::Lock lock(context.mutex());
  const auto next = context.svm.upper_bound(pointer);
  if (next == context.svm.begin()) return nullptr;
  const std::shared_ptr<Svm> &svm = std::prev(next)->second;
  return svm->offset_of(pointer) < svm->storage().size() ? svm : nullptr;
}

std::shared_ptr<Svm> Svm::unless_mapped(Context &context, const void *pointer, std::uint64_t size) {
  std::shared_ptr<Svm> svm = at(context, pointer);
  if (!svm) return nullptr;
  plan::Region unmapped = svm->locate(pointer, size);
  const exec::Lock lock(context.mutex());
  for (const Mapping &mapping : svm->mappings_) unmapped -= mapping.range;
  return unmapped.empty() ? nullptr : svm;
}

plan::Range Svm::locate(const void *pointer, std::uint64_t size, cl_int code) const {
  const std::uint64_t offset = offset_of(pointer);
  require(size <= storage().size() - offset, code);
  return {offset, offset + size};
}

void Svm::map(Queue &queue, const Request &request, plan::Range range, cl_map_flags flags) {
  require((flags & ~(CL_MAP_READ | CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) == 0,
          CL_INVALID_VALUE);
  // Programs combine flags that the driver need not take together.
  if (flags != CL_MAP_READ && flags != CL_MAP_WRITE_INVALIDATE_REGION)
    flags = CL_MAP_READ | CL_MAP_WRITE;
  exec::Receipt receipt;
  queue.enqueue(request, [&](exec::Command &command) {
    if (command.receipt == nullptr) command.receipt = &receipt;
    exec::run(exec::SvmLoan(shared_from_this(), range, flags, exec::SvmLoan::Kind::Map), command);
    receipt = *command.receipt;
  });
  const exec::Lock lock(queue.context->mutex());
  mappings_.push_back({range, flags, std::move(receipt)});
}

void Svm::unmap(Queue &queue, const Request &request, const void *pointer) {
  const auto find = [&]() REQUIRES(context_mutex) {
    return std::ranges::find(mappings_, offset_of(pointer),
                             [](const Mapping &one) { return one.range.begin; });
  };
  exec::Lock lock(queue.context->mutex());
  require(find() != mappings_.end(), CL_INVALID_VALUE);
  const Mapping mapping = *find();
  lock.unlock();
  queue.enqueue(request, [&](exec::Command &command) {
    command.prerequisite = &mapping.receipt;
    exec::run(
        exec::SvmLoan(shared_from_this(), mapping.range, mapping.flags, exec::SvmLoan::Kind::Unmap),
        command);
  });
  lock.lock();
  if (find() != mappings_.end()) mappings_.erase(find());
}

std::shared_ptr<exec::Kernel> svm_variant(const std::shared_ptr<exec::Kernel> &kernel) {
  struct Variant {
    std::shared_ptr<exec::Kernel> original; ///< It keeps the program alive.
    metadata::Kernel described;
    std::optional<exec::Kernel> kernel;
  };
  const auto variant = std::make_shared<Variant>();
  variant->original = kernel;
  metadata::Kernel &described = variant->described = kernel->metadata();
  const std::string reason = "it uses shared virtual memory";
  note_hazard(described, metadata::Hazard::Other, reason);
  described.reason = reason;
  if (described.addresses == metadata::AddressUse::None)
    described.addresses = metadata::AddressUse::Follows;
  return {variant, &variant->kernel.emplace(kernel->program(), described)};
}

} // namespace clcl::icd
