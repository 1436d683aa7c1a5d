#include "exec/devices/driver_memory.hpp"

#include <algorithm>
#include <cassert>

namespace clcl::exec {
namespace {

using Triple = std::array<std::size_t, 3>;

/// A box of an image's pixels, and where its rows lie on the other side of a transfer.
struct Tile {
  Triple origin, size;
  std::uint64_t offset, pitch;
};

Triple pixel_at(const Image &image, std::uint64_t byte) {
  const auto [width, height, depth] = image.extent();
  const std::uint64_t index = byte / image.pixel();
  return {index % width, index / width % height, index / width / height};
}

/// Cuts `where` into boxes. On the other side, its rows start at `offset` and are `pitch` apart.
void add_tiles(const Image &image, const Stripes &where, std::uint64_t offset, std::uint64_t pitch,
               std::vector<Tile> &tiles) {
  const auto [width, height, depth] = image.extent();
  const std::uint64_t row = width * image.pixel();
  const std::uint64_t to_row_end = row - where.offset % row;
  if (where.count > 1 && where.pitch != row) {
    for (std::uint64_t i = 0; i < where.count; ++i)
      add_tiles(image, {where.offset + i * where.pitch, where.length, row}, offset + i * pitch, row,
                tiles);
  } else if (where.length > to_row_end) {
    const std::uint64_t rows = where.count == 1 && to_row_end == row ? where.length / row : 0;
    const std::uint64_t first = std::max(to_row_end, rows * row);
    add_tiles(image, {where.offset, to_row_end, row, std::max(where.count, rows)}, offset,
              rows != 0 ? row : pitch, tiles);
    if (first != where.length)
      add_tiles(image, {where.offset + first, where.length - first, row, where.count},
                offset + first, pitch, tiles);
  } else {
    for (std::uint64_t done = 0; done < where.count;) {
      const Triple origin = pixel_at(image, where.offset + done * row);
      const std::uint64_t rows = std::min(where.count - done, height - origin[1]);
      const std::uint64_t planes = rows == height ? (where.count - done) / height : 1;
      tiles.push_back({origin,
                       {where.length / image.pixel(), rows, planes},
                       offset + done * pitch,
                       where.count > 1 ? pitch : where.length});
      done += rows * planes;
    }
  }
}

/// Calls `enqueue(tile, last)` for each box of `where`.
template <class Enqueue>
cl_int for_each_tile(cl_command_queue queue, const Image &image, const Stripes &where,
                     std::uint64_t offset, std::uint64_t pitch, Enqueue enqueue) {
  assert((where.offset | where.length) % image.pixel() == 0);
  std::vector<Tile> tiles;
  add_tiles(image, where, offset, pitch, tiles);
  for (const Tile &tile : tiles) {
    const cl_int status = enqueue(tile, &tile == &tiles.back());
    if (status == CL_SUCCESS) continue;
    // The earlier ones may still refer to the caller's memory.
    if (&tile != tiles.data()) driver(queue).clFinish(queue);
    return status;
  }
  return CL_SUCCESS;
}

template <class Call, class Byte>
cl_int enqueue_pixels(Call call, cl_command_queue queue, DriverMemory memory, cl_bool blocking,
                      const Stripes &where, HostRows<Byte> host, cl_event *event) {
  const bool rows_are_layers = memory.image->type() == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  return for_each_tile(
      queue, *memory.image, where, 0, host.pitch, [&](const Tile &tile, bool last) {
        return call(queue, memory.handle, last ? blocking : CL_FALSE, tile.origin.data(),
                    tile.size.data(), tile.pitch, rows_are_layers ? tile.pitch : 0,
                    host.data + tile.offset, 0, nullptr, last ? event : nullptr);
      });
}

/// Calls `enqueue(origin, size, offset, event)` for boxes of an image whose pixels lie without gaps
/// in a buffer.
template <class Enqueue>
cl_int for_each_packed(cl_command_queue queue, const Image &image, const Stripes &pixels,
                       Stripes bytes, cl_event *event, Enqueue enqueue) {
  const Stripes part{pixels.offset, pixels.length, pixels.pitch,
                     bytes.pitch == bytes.length ? pixels.count : 1};
  cl_int status = CL_SUCCESS;
  for (std::uint64_t row = 0; row < pixels.count && status == CL_SUCCESS; row += part.count)
    status = for_each_tile(
        queue, image, {part.offset + row * part.pitch, part.length, part.pitch, part.count},
        bytes.offset + row * bytes.pitch, part.length, [&](const Tile &tile, bool last) {
          return enqueue(tile.origin.data(), tile.size.data(), tile.offset,
                         last && row + part.count == pixels.count ? event : nullptr);
        });
  return status;
}

template <class Plain, class Rectangular, class Byte>
cl_int enqueue_bytes(Plain plain, Rectangular rectangular, cl_command_queue queue, cl_mem buffer,
                     cl_bool blocking, const Stripes &where, HostRows<Byte> host, cl_event *event) {
  if (where.count == 1)
    return plain(queue, buffer, blocking, where.offset, where.length, host.data, 0, nullptr, event);
  const std::size_t origin[] = {where.offset, 0, 0};
  const std::size_t zero[] = {0, 0, 0};
  std::size_t size[] = {where.length, where.count, 1};
  cl_int status = rectangular(queue, buffer, blocking, origin, zero, size, where.pitch, 0,
                              host.pitch, 0, host.data, 0, nullptr, event);
  if (status != CL_INVALID_VALUE) return status;

  // NVIDIA's driver wants the buffer to be large enough for a whole pitch of the last row too.
  const std::size_t last = --size[1];
  status = rectangular(queue, buffer, CL_FALSE, origin, zero, size, where.pitch, 0, host.pitch, 0,
                       host.data, 0, nullptr, nullptr);
  if (status != CL_SUCCESS) return status;
  status = plain(queue, buffer, blocking, where.offset + last * where.pitch, where.length,
                 host.data + last * host.pitch, 0, nullptr, event);
  if (status != CL_SUCCESS) driver(queue).clFinish(queue);
  return status;
}

cl_int copy_bytes(cl_command_queue queue, cl_mem in, const Stripes &from, cl_mem out,
                  const Stripes &to, cl_event *event) {
  const std::size_t in_origin[] = {from.offset, 0, 0};
  const std::size_t out_origin[] = {to.offset, 0, 0};
  const auto rectangle = [&](std::size_t rows, cl_event *done) {
    const std::size_t size[] = {from.length, rows, 1};
    return driver(queue).clEnqueueCopyBufferRect(queue, in, out, in_origin, out_origin, size,
                                                 from.pitch, 0, to.pitch, 0, 0, nullptr, done);
  };
  const std::size_t last = from.count - 1;
  if (last != 0) {
    // NVIDIA's driver may refuse the last row, as it does in `enqueue_bytes`.
    if (const cl_int all = rectangle(from.count, event); all != CL_INVALID_VALUE) return all;
    if (const cl_int most = rectangle(last, nullptr); most != CL_SUCCESS) return most;
  }
  return driver(queue).clEnqueueCopyBuffer(queue, in, out, from.offset + last * from.pitch,
                                           to.offset + last * to.pitch, from.length, 0, nullptr,
                                           event);
}

} // namespace

cl_int enqueue_transfer(cl_command_queue queue, DriverMemory memory, cl_bool blocking,
                        const Stripes &where, Source host, cl_event *event) {
  const cl_icd_dispatch &cl = driver(queue);
  if (memory.image != nullptr)
    return enqueue_pixels(cl.clEnqueueWriteImage, queue, memory, blocking, where, host, event);
  return enqueue_bytes(cl.clEnqueueWriteBuffer, cl.clEnqueueWriteBufferRect, queue, memory.handle,
                       blocking, where, host, event);
}

cl_int enqueue_transfer(cl_command_queue queue, DriverMemory memory, cl_bool blocking,
                        const Stripes &where, Target host, cl_event *event) {
  const cl_icd_dispatch &cl = driver(queue);
  if (memory.image != nullptr)
    return enqueue_pixels(cl.clEnqueueReadImage, queue, memory, blocking, where, host, event);
  return enqueue_bytes(cl.clEnqueueReadBuffer, cl.clEnqueueReadBufferRect, queue, memory.handle,
                       blocking, where, host, event);
}

cl_int enqueue_copy(cl_command_queue queue, DriverMemory in, const Stripes &from, DriverMemory out,
                    const Stripes &to, cl_event *event) {
  const cl_icd_dispatch &cl = driver(queue);
  if (in.image != nullptr && out.image != nullptr)
    return for_each_tile(
        queue, *in.image, from, to.offset, to.pitch, [&](const Tile &tile, bool last) {
          return cl.clEnqueueCopyImage(queue, in.handle, out.handle, tile.origin.data(),
                                       pixel_at(*out.image, tile.offset).data(), tile.size.data(),
                                       0, nullptr, last ? event : nullptr);
        });
  if (in.image != nullptr)
    return for_each_packed(
        queue, *in.image, from, to, event, [&](auto origin, auto size, auto offset, cl_event *own) {
          return cl.clEnqueueCopyImageToBuffer(queue, in.handle, out.handle, origin, size, offset,
                                               0, nullptr, own);
        });
  if (out.image != nullptr)
    return for_each_packed(queue, *out.image, to, from, event,
                           [&](auto origin, auto size, auto offset, cl_event *own) {
                             return cl.clEnqueueCopyBufferToImage(queue, in.handle, out.handle,
                                                                  offset, origin, size, 0, nullptr,
                                                                  own);
                           });
  return copy_bytes(queue, in.handle, from, out.handle, to, event);
}

cl_int enqueue_fill(cl_command_queue queue, DriverMemory memory, const Stripes &where,
                    std::string_view pattern, cl_event *event) {
  const cl_icd_dispatch &cl = driver(queue);
  if (memory.image == nullptr)
    return cl.clEnqueueFillBuffer(queue, memory.handle, pattern.data(), pattern.size(),
                                  where.offset, where.length, 0, nullptr, event);
  cl_uint4 colour{};
  pattern.copy(reinterpret_cast<char *>(&colour), sizeof colour);
  return for_each_tile(
      queue, *memory.image, where, 0, where.pitch, [&](const Tile &tile, bool last) {
        return cl.clEnqueueFillImage(queue, memory.handle, &colour, tile.origin.data(),
                                     tile.size.data(), 0, nullptr, last ? event : nullptr);
      });
}

} // namespace clcl::exec
