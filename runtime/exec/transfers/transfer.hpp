// The commands that move bytes for the user. Where a device fails them, they go through the host's
// memory. No slab is empty, and the two of one command have the same shape.
#pragma once

#include "exec/order/operation.hpp"
#include "exec/transfers/slab.hpp"

namespace clcl::exec {

/// The base of all transfers. `Self` says whether it `is_quick`: whether it would neither wait for
/// a device nor take long.
template <class Self> class Transfer : public Operation {
public:
  explicit Transfer(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}

  Memories &memories() const { return *storage_->memories(); }
  bool uses_host_memory() const override { return true; }
  bool defers(const Placement &placement, bool blocked) override ENGINE_LOCKED {
    return !placement.blocking && (blocked || !self().is_quick(placement));
  }
  std::unique_ptr<Operation> detach() override { return std::make_unique<Self>(std::move(self())); }

protected:
  std::shared_ptr<Storage> storage_;

private:
  Self &self() { return static_cast<Self &>(*this); }
};

/// The bytes go to the device that is likely to need them next, or else to the host copy. Ordinary
/// memory may change once the call has returned, unless an earlier command is yet to write it or a
/// user event holds the command up: common drivers take it at once, and programs come to rely on
/// that.
class Write final : public Transfer<Write> {
public:
  Write(std::shared_ptr<Storage> storage, const Slab &where, const std::byte *data,
        const Slab &host)
      : Transfer(std::move(storage)), where_(where), data_(data), host_(host) {}

  void add_claims(std::vector<Claim> &claims) override;
  bool is_quick(const Placement &placement) const ENGINE_LOCKED;
  bool defers(const Placement &placement, bool blocked) override ENGINE_LOCKED;
  void capture() override;
  void run(Turn &turn) override ENGINE_LOCKED;
  void lose_results() override ENGINE_LOCKED { storage_->lose(where_.region()); }

private:
  void upload(Turn &turn, Device &device) ENGINE_LOCKED;

  Slab where_;
  const std::byte *data_;
  Slab host_;
  std::shared_ptr<std::byte> copy_; ///< Of the caller's bytes, if they were captured.
};

/// Reads bytes into the caller's memory, straight from whichever memories hold them.
class Read final : public Transfer<Read> {
public:
  Read(std::shared_ptr<Storage> storage, const Slab &where, std::byte *data, const Slab &host)
      : Transfer(std::move(storage)), where_(where), data_(data), host_(host) {}

  void add_claims(std::vector<Claim> &claims) override;
  bool is_quick(const Placement &placement) const ENGINE_LOCKED;
  void run(Turn &turn) override ENGINE_LOCKED;

private:
  void read_part(Turn &turn, MemoryId memory, const Stripes &part, Target to) const ENGINE_LOCKED;

  Slab where_;
  std::byte *data_;
  Slab host_;
};

/// Copies in the memory that holds the source. The two sides do not overlap.
class Copy final : public Transfer<Copy> {
public:
  Copy(std::shared_ptr<Storage> source, const Slab &from, std::shared_ptr<Storage> target,
       const Slab &to)
      : Transfer(std::move(target)), source_(std::move(source)), from_(from), to_(to) {}

  void add_claims(std::vector<Claim> &claims) override;
  bool uses_host_memory() const override { return source_->external() || storage_->external(); }
  bool is_quick(const Placement &placement) const ENGINE_LOCKED;
  void run(Turn &turn) override ENGINE_LOCKED;
  void lose_results() override ENGINE_LOCKED { storage_->lose(to_.region()); }

private:
  MemoryId preferred_memory(const Placement &placement) const ENGINE_LOCKED;
  bool can_copy_on(const Device &device) const ENGINE_LOCKED;
  void copy_within(Turn &turn, MemoryId memory, const Stripes &from,
                   const Stripes &to) const ENGINE_LOCKED;

  std::shared_ptr<Storage> source_;
  Slab from_;
  Slab to_;
};

class Fill final : public Transfer<Fill> {
public:
  /// For an image, `colour` is the pattern as `clEnqueueFillImage` takes it.
  Fill(std::shared_ptr<Storage> storage, const Slab &where, std::span<const std::byte> pattern,
       std::string_view colour = {})
      : Transfer(std::move(storage)), where_(where),
        pattern_(reinterpret_cast<const char *>(pattern.data()), pattern.size()), colour_(colour) {}

  void add_claims(std::vector<Claim> &claims) override;
  bool uses_host_memory() const override { return storage_->external() != nullptr; }
  bool is_quick(const Placement &placement) const ENGINE_LOCKED;
  void run(Turn &turn) override ENGINE_LOCKED;
  void lose_results() override ENGINE_LOCKED { storage_->lose(where_.region()); }

private:
  struct Part {
    Device *device;
    Range range;
  };
  bool suits(const Device &device) const;
  /// What devices are to fill, which covers all. Empty if the host is to.
  std::vector<Part> parts(const Placement &placement) const ENGINE_LOCKED;

  Slab where_;
  std::string pattern_, colour_;
};

/// Lets the caller use a region of the host copy, or takes the host's bytes of it back.
class Loan final : public Transfer<Loan> {
public:
  enum class Kind : std::uint8_t {
    Read,      ///< Brings the region up to date on the host.
    Update,    ///< Brings it up to date, and outdates the devices' copies.
    Overwrite, ///< Outdates the devices' copies, and fetches nothing.
    End,       ///< Makes the host's bytes the contents, after `Update` or `Overwrite`.
    Return,    ///< Only comes after the commands that use the lent bytes, after `Read`.
  };
  Loan(std::shared_ptr<Storage> storage, Region region, Kind kind)
      : Transfer(std::move(storage)), region_(std::move(region)), kind_(kind) {}

  void add_claims(std::vector<Claim> &claims) override ENGINE_LOCKED;
  bool is_quick(const Placement &placement) const ENGINE_LOCKED;
  void run(Turn &turn) override ENGINE_LOCKED;

private:
  bool reads() const { return kind_ == Kind::Read || kind_ == Kind::Update; }

  Region region_;
  Kind kind_;
};

/// Waits until nothing uses the program's own host copy. The storage must not be used afterwards.
class GiveBack final : public Operation {
public:
  explicit GiveBack(Storage &storage) : storage_(storage) {}

  void add_claims(std::vector<Claim> &claims) override {
    claims.push_back(Claim::on(storage_, {0, storage_.size()}, true));
  }
  void run(Turn &turn) override ENGINE_LOCKED { storage_.return_host_copy(turn.lock); }

private:
  Storage &storage_;
};

} // namespace clcl::exec
