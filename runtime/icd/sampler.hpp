#pragma once

#include "exec/launch/sampler.hpp"
#include "icd/context.hpp"

namespace clcl::icd {

class Sampler : public Counted<Sampler, _cl_sampler, CL_INVALID_SAMPLER> {
public:
  std::shared_ptr<Context> context;
  std::vector<cl_sampler_properties> properties;
  std::shared_ptr<exec::Sampler> sampler;
};

} // namespace clcl::icd
