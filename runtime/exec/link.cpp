#include "exec/link.hpp"

namespace clcl::exec {
namespace {

/// Up to this size, copying aside costs less than waiting for the device's queue.
constexpr std::uint64_t largest_deferred_upload = 64 << 10;

/// Enqueues a read or a write, whose plain and rectangular calls have the same parameters.
template <class Plain, class Rectangular, class Byte>
cl_int enqueue_transfer(Plain plain, Rectangular rectangular, cl_command_queue queue, cl_mem buffer,
                        cl_bool blocking, const Stripes &where, HostRows<Byte> host,
                        cl_event *event) {
  if (where.count == 1)
    return plain(queue, buffer, blocking, where.offset, where.length, host.data, 0, nullptr, event);
  const std::size_t origin[] = {where.offset, 0, 0};
  const std::size_t zero[] = {0, 0, 0};
  const std::size_t size[] = {where.length, where.count, 1};
  return rectangular(queue, buffer, blocking, origin, zero, size, where.pitch, 0, host.pitch, 0,
                     host.data, 0, nullptr, event);
}

} // namespace

Sequence Link::upload(cl_mem buffer, const Stripes &where, Source from) {
  const Time start = now();
  std::shared_ptr<std::byte> aside;
  if (where.size() <= largest_deferred_upload && device_.info().type == CL_DEVICE_TYPE_GPU) {
    aside = allocate_host(where.size());
    copy_rows({aside.get(), where.length}, from, where);
    from = {aside.get(), where.length};
  }
  const Sequence sequence =
      device_.submit("a write", {.keep = aside}, [&](cl_command_queue queue, cl_event *event) {
        return enqueue_transfer(device_.cl().clEnqueueWriteBuffer,
                                device_.cl().clEnqueueWriteBufferRect, queue, buffer,
                                aside ? CL_FALSE : CL_TRUE, where, from, event);
      });
  recorder_.add({Activity::Kind::Upload, {}, device_.index(), {start, now()}, where.size()});
  return sequence;
}

void Link::download(cl_mem buffer, const Stripes &where, Target to) {
  const Time start = now();
  const Sequence sequence =
      device_.submit("a read", {}, [&](cl_command_queue queue, cl_event *event) {
        return enqueue_transfer(device_.cl().clEnqueueReadBuffer,
                                device_.cl().clEnqueueReadBufferRect, queue, buffer, CL_TRUE, where,
                                to, event);
      });
  device_.finished(sequence);
  device_.wait(sequence);
  recorder_.add({Activity::Kind::Download, {}, device_.index(), {start, now()}, where.size()});
}

} // namespace clcl::exec
