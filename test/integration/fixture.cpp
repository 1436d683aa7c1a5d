#include "fixture.hpp"

#include "kernels.clcl.h"

#include <numeric>

namespace clcl::test {

KernelReport report_of(const Context &context, std::string_view kernel) {
  for (const KernelReport &report : context.report().kernels)
    if (report.name == kernel) return report;
  return {.name = std::string(kernel),
          .groups = std::vector<std::uint64_t>(context.devices().size())};
}

std::vector<int> indices(std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

std::vector<int> read_ints(const Buffer &buffer) {
  std::vector<int> values(buffer.size() / sizeof(int));
  buffer.read(values);
  return values;
}

WithKernels::WithKernels() : program(context, kernels_cl), device_count(context.devices().size()) {}

} // namespace clcl::test
