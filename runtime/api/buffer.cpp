#include "api/state.hpp"

#include <fmt/core.h>

namespace clcl {

using detail::Access;
using detail::translated;

namespace {

std::shared_ptr<detail::BufferState> make_buffer(const Context &context, std::size_t size,
                                                 void *external) {
  constexpr std::size_t largest = std::size_t(1) << 48;
  if (size == 0 || size > largest)
    throw Error(CL_INVALID_BUFFER_SIZE, fmt::format("a buffer cannot have {} bytes", size));
  const auto storage =
      std::make_shared<exec::Storage>(Access::state(context).engine, size, external);
  return std::make_shared<detail::BufferState>(
      detail::BufferState{storage, {0, size}, {nullptr, [storage](void *) { storage->orphan(); }}});
}

/// Where the bytes lie in the buffer's storage.
plan::Stripes locate(const Buffer &buffer, std::size_t offset, std::size_t size) {
  const plan::Range range = Access::state(buffer).range;
  if (offset > range.size() || size > range.size() - offset)
    throw Error(CL_INVALID_VALUE,
                fmt::format("{} bytes at offset {} do not fit a buffer of {} bytes", size, offset,
                            range.size()));
  return exec::contiguous(range.begin + offset, size);
}

void require_data(const void *data) {
  if (data == nullptr) throw Error(CL_INVALID_VALUE, "the host pointer is null");
}

} // namespace

Buffer::Buffer(const Context &context, std::size_t size)
    : state_(make_buffer(context, size, nullptr)) {}

Buffer Buffer::wrap(const Context &context, void *data, std::size_t size) {
  Buffer buffer;
  buffer.state_ = make_buffer(context, size, data);
  require_data(data);
  buffer.state_->loan = {nullptr,
                         [storage = buffer.state_->storage, inner = buffer.state_->loan](void *) {
                           try {
                             exec::give_back(*storage);
                           } catch (const std::exception &error) {
                             exec::warn(error.what());
                           }
                         }};
  return buffer;
}

std::size_t Buffer::size() const { return Access::state(*this).range.size(); }

Buffer Buffer::slice(std::size_t offset, std::size_t size) const {
  const plan::Stripes where = locate(*this, offset, size);
  if (size == 0) throw Error(CL_INVALID_BUFFER_SIZE, "a slice cannot have 0 bytes");
  Buffer buffer;
  buffer.state_ = std::make_shared<detail::BufferState>(
      detail::BufferState{state_->storage, {where.offset, where.end()}, state_->loan});
  return buffer;
}

void Buffer::write(const void *data, std::size_t size, std::size_t offset) const {
  const plan::Stripes where = locate(*this, offset, size);
  if (size == 0) return;
  require_data(data);
  translated([&] {
    exec::run(exec::Write(state_->storage, where, static_cast<const std::byte *>(data),
                          exec::contiguous(0, size)));
  });
}

void Buffer::read(void *data, std::size_t size, std::size_t offset) const {
  const plan::Stripes where = locate(*this, offset, size);
  if (size == 0) return;
  require_data(data);
  translated([&] {
    exec::run(exec::Read(state_->storage, where, static_cast<std::byte *>(data),
                         exec::contiguous(0, size)));
  });
}

void Buffer::fill(const void *pattern, std::size_t size) const {
  require_data(pattern);
  if (size == 0 || this->size() % size != 0)
    throw Error(CL_INVALID_VALUE,
                fmt::format("a pattern of {} bytes cannot fill {} bytes", size, this->size()));
  // Devices take only short patterns whose size is a power of two, so the shortest period serves.
  const std::span bytes(static_cast<const std::byte *>(pattern), size);
  std::size_t period = 1;
  while (size % period != 0 || !std::equal(bytes.begin() + period, bytes.end(), bytes.begin()))
    ++period;
  translated([&] {
    exec::run(exec::Fill(state_->storage, locate(*this, 0, this->size()),
                         bytes.first(size % 4 == 0 && period <= 2 ? 4 : period)));
  });
}

void Buffer::copy_from(const Buffer &source) const {
  const detail::BufferState &from = Access::state(source);
  const detail::BufferState &to = Access::state(*this);
  if (from.storage->memories() != to.storage->memories())
    throw Error(CL_INVALID_CONTEXT, "the source of a copy belongs to another context");
  if (source.size() != size())
    throw Error(CL_INVALID_VALUE,
                fmt::format("cannot copy {} bytes to a buffer of {}", source.size(), size()));
  if (from.storage == to.storage && from.range.begin < to.range.end &&
      to.range.begin < from.range.end)
    throw Error(CL_MEM_COPY_OVERLAP, "the two sides of a copy overlap");
  translated([&] {
    exec::run(
        exec::Copy(from.storage, locate(source, 0, size()), to.storage, locate(*this, 0, size())));
  });
}

void *Buffer::acquire(Use use) const {
  const auto &[storage, range, loan] = Access::state(*this);
  return translated([&, &storage = storage, range = range] {
    using Kind = exec::Loan::Kind;
    exec::run(exec::Loan(storage, range,
                         use == Use::Read        ? Kind::Read
                         : use == Use::Overwrite ? Kind::Overwrite
                                                 : Kind::Update));
    return exec::host_address(*storage) + range.begin;
  });
}

} // namespace clcl
