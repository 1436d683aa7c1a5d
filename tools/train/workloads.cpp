#include "train/workloads.hpp"

#include "exec/system/threads.hpp"
#include "plan/regions.hpp"

#include <cmath>
#include <fmt/core.h>

namespace clcl::train {
namespace {

std::uint32_t scrambled(std::uint32_t value) {
  value *= 0x9e3779b1U;
  value = (value ^ value >> 15) * 0x2c1b3c6dU;
  return value ^ value >> 13;
}

} // namespace

std::size_t Extent::at(std::size_t n) const { return std::llround(factor * std::pow(n, power)); }

std::string Workload::source() const {
  std::string text = fmt::format("kernel void {}(", kernel);
  for (const Array &array : arrays)
    text += fmt::format("global {}{} *{}, ", array.use == Array::Use::In ? "const " : "",
                        array.holds_indices() ? "int" : "float", array.name);
  return text + fmt::format("int n, float bias) {{\n  int x = get_global_id(0){};{}\n}}\n",
                            items.size() > 1 ? ", y = get_global_id(1)" : "", body);
}

std::vector<std::size_t> Workload::global(std::size_t n) const {
  std::vector<std::size_t> sizes(items.size());
  for (std::size_t d = 0; d < sizes.size(); ++d)
    sizes[d] = plan::round_up(items[d].at(n), local[d]);
  return sizes;
}

std::size_t Workload::bytes(std::size_t n) const {
  std::size_t sum = 0;
  for (const Array &array : arrays) sum += array.bytes(n);
  return sum;
}

void Workload::fill(std::size_t array, std::size_t n, std::byte *target) const {
  constexpr std::size_t block = 1 << 18;
  const std::size_t count = arrays[array].elements.at(n);
  const std::size_t limit = arrays[array].index_limit.at(n);
  exec::parallel_for(plan::ceil_div(count, block), exec::host_cores(), [&](std::size_t part) {
    for (std::size_t i = part * block; i < std::min(count, (part + 1) * block); ++i) {
      const std::uint32_t random = scrambled(i + (array << 28));
      if (limit != 0)
        reinterpret_cast<std::uint32_t *>(target)[i] = random * std::uint64_t(limit) >> 32;
      else
        reinterpret_cast<float *>(target)[i] = 0.5F + float(random >> 8) * 0x1p-24F;
    }
  });
}

std::string source_of(std::span<const Workload> workloads) {
  std::string text;
  for (const Workload &workload : workloads) text += workload.source();
  return text;
}

} // namespace clcl::train
