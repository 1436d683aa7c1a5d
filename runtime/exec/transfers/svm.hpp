// Coarse-grained shared virtual memory, as a storage that the other commands can use.
#pragma once

#include "exec/tasks/task.hpp"
#include "exec/transfers/transfer.hpp"

namespace clcl::exec {

/// Shared virtual memory from one device's driver. It is that device's copy of a storage, and
/// firmly anchored, so every launch that may follow an address runs there and counts as using it.
/// The storage's host copy lies elsewhere, and the program never sees it.
class SvmAllocation {
public:
  /// Throws if the driver has no such memory to give.
  SvmAllocation(const std::shared_ptr<Memories> &memories, Device &device, std::uint64_t size,
                unsigned alignment);
  /// Waits for the commands that the device has taken and that may use it.
  ~SvmAllocation();

  Device &device() const { return *memory_.get_deleter().device; }
  std::byte *start() const { return memory_.get(); }
  Storage &storage() const { return *storage_; }

private:
  struct Free {
    Device *device;
    void operator()(std::byte *start) const;
  };
  std::shared_ptr<Memories> memories_;
  std::unique_ptr<std::byte, Free> memory_;
  std::shared_ptr<Storage> storage_;
};

/// Has the driver lend a range of shared virtual memory to the host, or take it back.
class SvmLoan final : public Transfer<SvmLoan> {
public:
  enum class Kind : std::uint8_t { Map, Unmap };
  /// An unmap gets the range and the flags of its map.
  SvmLoan(const std::shared_ptr<SvmAllocation> &allocation, Range range, cl_map_flags flags,
          Kind kind)
      : Transfer({allocation, &allocation->storage()}), device_(allocation->device()),
        start_(allocation->start() + range.begin),
        operand_{storage_.get(), range, flags != CL_MAP_READ}, flags_(flags), kind_(kind) {}

  void add_claims(std::vector<Claim> &claims) override;
  bool is_quick(const Placement &placement) const ENGINE_LOCKED;
  void run(Turn &turn) override ENGINE_LOCKED;

private:
  /// Other transfers may use the lent bytes as the program's memory.
  Claim host_claim() const { return Claim::on_host(start_, operand_.range.size(), true); }

  Device &device_;
  std::byte *start_;
  Operand operand_;
  cl_map_flags flags_;
  Kind kind_;
};

} // namespace clcl::exec
