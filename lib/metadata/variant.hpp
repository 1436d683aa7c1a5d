// Variants of a rewritten kernel: copies that assume facts about their launches. Making one needs
// only the rewritten source and its metadata.
#pragma once

#include "metadata/footprint.hpp"

#include <string_view>

namespace clcl::metadata {

/// What is known of a launch, or what a variant assumes of its launches: numbered values, each of
/// which may be unknown.
struct Facts {
  /// The first numbers of the launch's three-dimensional sizes, and that of the first parameter.
  /// An integer's value is its bits. A pointer has the value 1 if it may be `restrict`.
  static constexpr unsigned local = 0, groups = 3, offset = 6, parameters = 9;
  static constexpr unsigned most = 64, most_parameters = most - parameters;

  std::uint64_t known = 0; ///< One bit for each number.
  std::array<std::uint64_t, most> values{};

  bool has(unsigned number) const { return number < most && (known >> number & 1) != 0; }
  void set(unsigned number, std::uint64_t value) {
    known |= std::uint64_t(1) << number;
    values[number] = value;
  }
  void set(unsigned first, const Index3 &value) {
    for (unsigned d = 0; d < 3; ++d) set(first + d, value[d]);
  }
  /// Absent unless all three are known.
  std::optional<Index3> sizes(unsigned first) const;

  /// The bits of the values that both know and agree on.
  std::uint64_t common(const Facts &other) const;
  bool implies(const Facts &assumed) const { return common(assumed) == assumed.known; }
  /// Forgets all that `other` does not confirm.
  void weaken(const Facts &other) { known = common(other); }
};

/// Whether the parameter may be `restrict` in a launch where it shares no written bytes with
/// another argument. That keyword speaks of one work-item, so no other may write what it reads.
bool may_restrict(const Kernel &kernel, std::uint32_t parameter);

/// Whether the kernel has a loop, and updates a buffer that may be `restrict`. A compiler can then
/// keep the element in a register, which is where variants gain most.
bool accumulates_in_memory(const Kernel &kernel);

/// The program's source with `kernel`, which has `places`, under the `assumed` facts. Other kernels
/// may have lost their bodies. Throws if the places are not those of this source.
std::string variant_source(std::string_view source, const Program &program, const Kernel &kernel,
                           const Facts &assumed);

/// Such as "restrict a, b; n = 1024; groups of 32x8x1".
std::string describe(const Kernel &kernel, const Facts &assumed);

} // namespace clcl::metadata
