#include "exec/system/host_memory.hpp"

#include "exec/system/block_pool.hpp"
#include "exec/system/threads.hpp"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace clcl::exec {
namespace {

constexpr std::uint64_t huge_page = 2 << 20;
constexpr std::uint64_t page = 4096;
/// Enough to be worth waking a thread for.
constexpr std::uint64_t bytes_per_thread = 1 << 20;

/// Stores past the cache, which saves reading the target first.
void stream_bytes(std::byte *to, const std::byte *from, std::uint64_t size) {
  std::uint64_t at = 0;
#ifdef __SSE2__
  constexpr std::uint64_t line = 64;
  at = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, at);
  for (; at + line <= size; at += line)
    for (std::uint64_t i = at; i < at + line; i += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + i)));
  _mm_sfence();
#endif
  std::memcpy(to + at, from + at, size - at);
}

} // namespace

std::shared_ptr<std::byte> allocate_host(std::uint64_t size) {
  const bool huge = size >= 2 * huge_page;
  // Memory that may be pinned must have its pages to itself.
  const std::uint64_t alignment = huge ? huge_page : size >= least_bytes_to_pin ? page : 128;
  size = plan::round_up(size, std::min(alignment, page));
  // The C library reuses the smaller blocks, which spares them the faults of new pages.
  void *base = huge ? mmap(nullptr, size + alignment, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                    : std::calloc(size + alignment, 1);
  if (base == MAP_FAILED || base == nullptr) throw std::bad_alloc();
  auto *data = static_cast<std::byte *>(base) + -reinterpret_cast<std::uintptr_t>(base) % alignment;
  if (!huge) return {data, [base](std::byte *) { std::free(base); }};
  madvise(data, size, MADV_HUGEPAGE);
  return {data, [=](std::byte *) { munmap(base, size + alignment); }};
}

std::shared_ptr<std::byte> reuse_host(std::uint64_t size) {
  static BlockPool &pool =
      *new BlockPool(std::min<std::uint64_t>(host_memory_size() / 32, 1 << 30));
  return size >= 2 * huge_page ? pool.take(size, allocate_host) : allocate_host(size);
}

std::uint64_t host_memory_size() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

void populate(std::byte *zeros, std::uint64_t size) {
  parallel_for(plan::ceil_div(size, 2 * huge_page), host_cores(), [&](std::size_t block) {
    const std::uint64_t end = std::min(size, (block + 1) * 2 * huge_page);
    for (std::uint64_t at = block * 2 * huge_page; at < end; at += page) zeros[at] = {};
  });
}

Blocks::Blocks(const Stripes &stripes, std::uint64_t limit)
    : stripes_(stripes), limit_(limit),
      rows_(std::max<std::uint64_t>(1, limit / std::max<std::uint64_t>(1, stripes.length))),
      per_row_(plan::ceil_div(stripes.length, limit)) {}

Block Blocks::operator[](std::size_t index) const {
  const std::uint64_t row = index / per_row_ * rows_;
  const std::uint64_t column = index % per_row_ * limit_;
  const std::uint64_t length = std::min(limit_, stripes_.length - column);
  const std::uint64_t count = std::min(rows_, stripes_.count - row);
  const std::uint64_t offset = stripes_.offset + row * stripes_.pitch + column;
  return {{offset, length, count > 1 ? stripes_.pitch : length, count}, row, column};
}

void copy_rows(Target to, Source from, const Stripes &shape) {
  if (to.data == from.data && to.pitch == from.pitch) return;
  for (std::uint64_t row = 0; row < shape.count; ++row)
    std::memmove(to.data + row * to.pitch, from.data + row * from.pitch, shape.length);
}

void stream_rows(Target to, Source from, const Stripes &shape) {
  if (shape.length < 4096 || to.data == from.data) return copy_rows(to, from, shape);
  for (std::uint64_t row = 0; row < shape.count; ++row)
    stream_bytes(to.data + row * to.pitch, from.data + row * from.pitch, shape.length);
}

void copy_in_parallel(Target to, Source from, const Stripes &shape) {
  if (shape.size() < 2 * bytes_per_thread) return copy_rows(to, from, shape);
  // Several blocks a thread even out the ends.
  const std::uint64_t share = plan::round_up(shape.size() / host_cores() / 2, bytes_per_thread);
  const Blocks blocks(shape, std::max(share, bytes_per_thread));
  parallel_for(blocks.size(), host_cores(), [&](std::size_t i) {
    const Block block = blocks[i];
    (shape.size() > larger_than_caches ? stream_rows : copy_rows)(block.in(to), block.in(from),
                                                                  block.stripes);
  });
}

void fill_in_parallel(std::byte *base, const Stripes &where, std::span<const std::byte> pattern) {
  const Blocks blocks(where, plan::round_up(bytes_per_thread, pattern.size()));
  parallel_for(blocks.size(), host_cores(), [&](std::size_t i) {
    const Stripes rows = blocks[i].stripes;
    std::byte *first = base + rows.offset;
    std::memcpy(first, pattern.data(), pattern.size());
    for (std::uint64_t done = pattern.size(); done < rows.length; done *= 2)
      std::memcpy(first + done, first, std::min(done, rows.length - done));
    for (std::uint64_t row = 1; row < rows.count; ++row)
      std::memcpy(first + row * rows.pitch, first, rows.length);
  });
}

} // namespace clcl::exec
