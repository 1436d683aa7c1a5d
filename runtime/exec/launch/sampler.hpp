#pragma once

#include "exec/memory/storage.hpp"

namespace clcl::exec {

class Sampler {
public:
  struct Mode {
    cl_bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
  };
  Sampler(const Members &members, const Mode &mode);

  const Mode &mode() const { return mode_; }
  /// The sampler's mode as `metadata::SamplerFlag`s.
  std::uint32_t flags() const;
  std::uint64_t serial() const { return serial_; }
  /// The driver's sampler, made when first used. For each device, one thread at a time may call it.
  cl_sampler object(const Device &device);

private:
  Mode mode_;
  std::uint64_t serial_ = next_serial();
  std::vector<Owned<cl_sampler>> objects_;
};

} // namespace clcl::exec
