#include "exec/launch/sampler.hpp"

namespace clcl::exec {

Sampler::Sampler(const Members &members, const Mode &mode) : mode_(mode), objects_(members.size()) {
  object(members.primary());
}

std::uint32_t Sampler::flags() const {
  const bool repeats =
      mode_.addressing == CL_ADDRESS_REPEAT || mode_.addressing == CL_ADDRESS_MIRRORED_REPEAT;
  return (mode_.normalized != CL_FALSE ? metadata::NormalizedCoordinates : 0U) |
         (repeats ? metadata::AddressRepeat : 0U) |
         (mode_.filter == CL_FILTER_LINEAR ? metadata::FilterLinear : 0U);
}

cl_sampler Sampler::object(const Device &device) {
  Owned<cl_sampler> &own = objects_[device.index()];
  if (!own)
    own = create("creating a sampler on " + device.label(), device.cl().clCreateSampler,
                 device.context(), mode_.normalized, mode_.addressing, mode_.filter);
  return own.get();
}

} // namespace clcl::exec
