#include "icd/sampler.hpp"

namespace clcl::icd {
namespace {

cl_sampler make_sampler(cl_context owner, const exec::Sampler::Mode &mode,
                        std::vector<cl_sampler_properties> properties) {
  Context &context = Context::from(owner);
  require(context.device().images(), CL_INVALID_OPERATION);
  require(mode.normalized <= CL_TRUE && mode.addressing >= CL_ADDRESS_NONE &&
              mode.addressing <= CL_ADDRESS_MIRRORED_REPEAT &&
              (mode.filter == CL_FILTER_NEAREST || mode.filter == CL_FILTER_LINEAR),
          CL_INVALID_VALUE);
  const auto sampler = std::make_shared<Sampler>();
  sampler->context = context.shared_from_this();
  sampler->properties = std::move(properties);
  sampler->sampler = std::make_shared<exec::Sampler>(*context.engine, mode);
  return sampler->hand_out();
}

cl_sampler create_sampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                          cl_filter_mode filter) {
  return make_sampler(context, {normalized, addressing, filter}, {});
}

cl_sampler create_sampler_with_properties(cl_context context, const cl_sampler_properties *given) {
  auto properties = copy_properties(given);
  exec::Sampler::Mode mode{CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
  for (std::size_t i = 0; i + 1 < properties.size(); i += 2) {
    switch (properties[i]) {
    case CL_SAMPLER_NORMALIZED_COORDS: mode.normalized = properties[i + 1]; break;
    case CL_SAMPLER_ADDRESSING_MODE: mode.addressing = properties[i + 1]; break;
    case CL_SAMPLER_FILTER_MODE: mode.filter = properties[i + 1]; break;
    default: throw Rejection{CL_INVALID_VALUE};
    }
  }
  return make_sampler(context, mode, std::move(properties));
}

void get_sampler_info(const Answer &answer, cl_sampler handle, cl_sampler_info name) {
  const Sampler &sampler = Sampler::from(handle);
  const exec::Sampler::Mode &mode = sampler.sampler->mode();
  switch (name) {
  case CL_SAMPLER_REFERENCE_COUNT: return answer.as<cl_uint>(sampler.references());
  case CL_SAMPLER_CONTEXT: return answer.as<cl_context>(sampler.context->handle());
  case CL_SAMPLER_NORMALIZED_COORDS: return answer.as<cl_bool>(mode.normalized);
  case CL_SAMPLER_ADDRESSING_MODE: return answer.as<cl_addressing_mode>(mode.addressing);
  case CL_SAMPLER_FILTER_MODE: return answer.as<cl_filter_mode>(mode.filter);
  case CL_SAMPLER_PROPERTIES: return answer.list(sampler.properties);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

} // namespace

void install_sampler(cl_icd_dispatch &table) {
  table.clCreateSampler = entry<create_sampler>;
  table.clCreateSamplerWithProperties = entry<create_sampler_with_properties>;
  table.clRetainSampler = entry<Sampler::retain>;
  table.clReleaseSampler = entry<Sampler::release>;
  table.clGetSamplerInfo = info_entry<get_sampler_info>;
}

} // namespace clcl::icd
