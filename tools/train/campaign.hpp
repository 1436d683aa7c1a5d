// What `clcl train` measures, and in which order.
#pragma once

#include "train/measurements.hpp"
#include "train/workbench.hpp"

#include <array>

namespace clcl::train {

inline constexpr std::array<std::size_t, 18> sizes{
    16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192};

struct Campaign {
  /// All kernels of those programs, or of all if there are none, and up to `most_pairs` pairs from
  /// different programs. Every process gets the same. Throws on an unknown name.
  Campaign(const std::vector<std::string> &programs, std::size_t most_pairs);

  std::vector<const Workload *> workloads;
  std::vector<std::pair<const Workload *, const Workload *>> pairs;
};

/// Fills the caches with every `parts`-th kernel and fused pair, from number `part` on.
void compile_part(Workbench &bench, const Campaign &campaign, std::size_t part, std::size_t parts,
                  const Allowance &time);

/// Times each kernel on both devices, from host memory to host memory, at growing sizes.
/// A sample that fails is left out with a warning, as in `measure_fusion`.
void measure_affinity(Workbench &bench, const Campaign &campaign, const Allowance &time,
                      Journal &journal);

/// Times pairs of the jobs that the journal has, with their data on the GPU.
void measure_fusion(Workbench &bench, const Campaign &campaign, const Allowance &time,
                    Journal &journal);

} // namespace clcl::train
