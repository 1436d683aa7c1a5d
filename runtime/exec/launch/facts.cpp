#include "exec/launch/facts.hpp"

#include <cstring>

namespace clcl::exec {
namespace {

/// Two storages may be windows on the same memory of the program.
bool overlap(const Argument &a, const Argument &b) {
  const auto start_a = std::uintptr_t(a.storage->external());
  const auto start_b = std::uintptr_t(b.storage->external());
  return (a.storage == b.storage || (start_a != 0 && start_b != 0)) &&
         start_a + a.range.begin < start_b + b.range.end &&
         start_b + b.range.begin < start_a + a.range.end;
}

bool shares_written_bytes(const Launch &launch, std::size_t parameter) {
  const Argument &own = launch.arguments[parameter];
  const bool writes = launch.kernel->use(parameter).writes;
  for (std::size_t i = 0; own.storage && i < launch.arguments.size(); ++i)
    if (const Argument &other = launch.arguments[i]; i != parameter && other.storage &&
                                                     (writes || launch.kernel->use(i).writes) &&
                                                     overlap(own, other))
      return true;
  return false;
}

} // namespace

plan::Facts facts_of(const Launch &launch, const plan::Grid &grid) {
  using plan::Facts;
  const metadata::Kernel &kernel = launch.kernel->metadata();
  Facts facts;
  facts.set(Facts::local, grid.local);
  facts.set(Facts::groups, grid.groups);
  facts.set(Facts::offset, grid.offset);
  for (unsigned i = 0; i < launch.arguments.size() && i < Facts::most_parameters; ++i) {
    if (!kernel.places->parameters[i]) continue;
    std::uint64_t value = 0;
    if (const std::string &bytes = launch.arguments[i].value; !is_buffer(kernel.parameters[i].kind))
      std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
    else if (!shares_written_bytes(launch, i))
      value = 1;
    else
      continue;
    facts.set(Facts::parameters + i, value);
  }
  return facts;
}

} // namespace clcl::exec
