#include "exec/launch/verification.hpp"

#include "exec/launch/whole_run.hpp"

#include <CL/cl_half.h>
#include <cmath>
#include <cstring>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

struct Difference {
  std::uint64_t index;
  std::string split;
  std::string whole;
};

template <class T> T element_at(const std::byte *data, std::uint64_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof value, sizeof value);
  return value;
}

/// Vendors round differently, and a sum that cancels keeps the error of its terms. So `tolerance`
/// is relative to the value or to the buffer's mean magnitude, whichever is larger.
template <class T, class Decode>
std::optional<Difference> first_difference(const std::byte *split, const std::byte *whole,
                                           std::uint64_t size, double tolerance, Decode decode) {
  const std::uint64_t count = size / sizeof(T);
  double mean = 0;
  for (std::uint64_t i = 0; i < count; ++i)
    if (const double value = decode(element_at<T>(whole, i)); std::isfinite(value))
      mean += std::abs(value) / double(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto ours = decode(element_at<T>(split, i));
    const auto theirs = decode(element_at<T>(whole, i));
    const double scale = std::max<double>(std::abs(double(theirs)), mean);
    if (ours == theirs || (std::isnan(ours) && std::isnan(theirs))) continue;
    if (std::abs(double(ours) - double(theirs)) < tolerance * scale) continue;
    return Difference{i, fmt::format("{}", ours), fmt::format("{}", theirs)};
  }
  return std::nullopt;
}

/// Compares as the scalar type that `type` names, and as bytes if it names none.
std::optional<Difference> compare_as(std::string_view type, const std::byte *split,
                                     const std::byte *whole, std::uint64_t size) {
  if (std::memcmp(split, whole, size) == 0) return std::nullopt;
  const auto as = [&]<class T>(T, double tolerance = 0) {
    return first_difference<T>(split, whole, size, tolerance, [](T value) { return +value; });
  };
  if (type == "float") return as(cl_float(), 1e-4);
  if (type == "double") return as(cl_double(), 1e-10);
  if (type == "half") return first_difference<cl_half>(split, whole, size, 1e-2, cl_half_to_float);
  if (type == "long") return as(cl_long());
  if (type == "ulong") return as(cl_ulong());
  if (type == "int") return as(cl_int());
  if (type == "uint") return as(cl_uint());
  if (type == "short") return as(cl_short());
  if (type == "ushort") return as(cl_ushort());
  return type == "char" ? as(cl_char()) : as(cl_uchar());
}

/// The bytes of a storage in which the launch may put the entries of lists.
Region list_entries(const BoundLaunch &launch, std::size_t storage) {
  const plan::LaunchFacts facts = launch.facts();
  Region entries;
  for (const plan::Binding &binding : facts.bindings)
    for (const metadata::Access &access : facts.kernel.accesses) {
      if (binding.storage != storage || access.parameter != binding.parameter || !access.slot ||
          access.kind != metadata::AccessKind::Write)
        continue;
      auto rows = metadata::slots_of(facts.kernel, facts.grid, facts.arguments, access);
      if (rows) rows->offset += binding.range.begin;
      entries |= rows ? Region(*rows) : Region(binding.range);
    }
  return entries;
}

} // namespace

Verification::Verification(const BoundLaunch &launch, Turn &turn, Device &device)
    : launch_(launch), lock_(turn.lock), reference_(turn.lock) {
  turn.be_alone();
  Launch &reference = *(reference_.object = std::make_shared<Launch>(launch.launch()));
  reference.local = launch.grid().local;
  reference.general = true;
  for (const plan::Binding &binding : launch.bindings()) {
    const std::shared_ptr<Storage> original = launch.launch().arguments[binding.parameter].storage;
    // Bytes that were never written differ between memories until the host's count as contents.
    const Range all{0, original->size()};
    const std::byte *const host = original->allocated_host();
    original->await_in_place(lock_, all, true);
    original->written(MemoryId::Host, original->directory().undefined() & all);
    if (!launch.kernel().use(binding.parameter).writes ||
        reference.arguments[binding.parameter].storage != original)
      continue;
    original->gather(lock_, all);
    const auto copy = original->blank_twin();
    for (Argument &argument : reference.arguments)
      if (argument.storage == original) argument.storage = copy;
    copy_in_parallel({copy->allocated_host()}, {host}, {0, all.size(), all.size()});
    copy->written(MemoryId::Host, all);
  }
  const plan::Division division(launch.grid().groups, 2);
  const BoundLaunch bound(reference);
  Fence(WholeRun(bound, device, division, division.all(), false).start(turn, {})).wait(lock_);
}

void Verification::compare() const {
  const Kernel &kernel = launch_.kernel();
  bool differs = false;
  for (const auto &[index, position, range] : launch_.bindings()) {
    if (!kernel.use(index).writes) continue;
    Storage &split = *launch_.storages()[position];
    Storage &whole = *reference_.object->arguments[index].storage;
    for (Storage *storage : {&split, &whole}) {
      storage->gather(lock_, range);
      storage->await_in_place(lock_, range, false);
    }
    // A list's entries come in any order, so the reference takes over those of the launch.
    for (const Stripes &rows : (list_entries(launch_, position) & range).stripes())
      copy_rows({whole.allocated_host() + rows.offset, rows.pitch},
                {split.allocated_host() + rows.offset, rows.pitch}, rows);
    const metadata::Parameter &parameter = kernel.metadata().parameters[index];
    const auto &image = launch_.launch().arguments[index].image;
    const cl_channel_type channels = image ? image->format().image_channel_data_type : 0;
    const std::string scalar = channels == CL_FLOAT        ? "float"
                               : channels == CL_HALF_FLOAT ? "half"
                                                           : parameter.scalar;
    const auto difference = compare_as(scalar, split.allocated_host() + range.begin,
                                       whole.allocated_host() + range.begin, range.size());
    if (!difference) continue;
    differs = true;
    warn(fmt::format(
        "verification failed: kernel '{}', buffer '{}' (argument {}), {} index {}: {} "
        "when {}, but {} {}",
        kernel.name(), parameter.name, index, scalar.empty() ? "byte" : scalar, difference->index,
        difference->split, launch_.specialized() ? "specialised" : "split", difference->whole,
        launch_.specialized() ? "in the general kernel on one device" : "on one device"));
  }
  kernel.members().recorder().with([&](Recording &) {
    ++kernel.record().verified_launches;
    kernel.record().mismatches += differs ? 1 : 0;
  });
}

} // namespace clcl::exec
