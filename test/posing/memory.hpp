// Buffers, images and samplers. The real object's bytes are the GPU's, and the host never sees
// them.
#pragma once

#include "objects.hpp"

#include <functional>
#include <map>
#include <vector>

namespace clcl::posing {

struct Memory : Wrapper<cl_mem, CL_INVALID_MEM_OBJECT, &Table::clReleaseMemObject> {
  struct Mapping {
    std::size_t offset, size;
    cl_map_flags flags;
    std::shared_ptr<void> bytes; ///< Null if they are the program's own.
  };

  ~Memory() {
    for (; !on_destruction.empty(); on_destruction.pop_back()) on_destruction.back()();
  }

  std::shared_ptr<Memory> parent;
  std::byte *host = nullptr; ///< Given with `CL_MEM_USE_HOST_PTR`.
  std::mutex mutex;          ///< Guards the next two.
  std::multimap<void *, Mapping> mappings;
  std::vector<std::function<void()>> on_destruction;
};

using Sampler = Wrapper<cl_sampler, CL_INVALID_SAMPLER, &Table::clReleaseSampler>;

} // namespace clcl::posing
