// Images and samplers. An image's pixels live in a storage like any other bytes; the drivers'
// image objects are caches of it, loaded before a launch and stored back after one that writes.
#pragma once

#include "exec/memory/storage.hpp"

namespace clcl::exec {

/// In bytes; 0 for a format that the specification does not define.
std::uint64_t pixel_size(const cl_image_format &format);

constexpr bool same_format(const cl_image_format &a, const cl_image_format &b) {
  return a.image_channel_order == b.image_channel_order &&
         a.image_channel_data_type == b.image_channel_data_type;
}

/// In pixels, with an array's index as the last dimension that the image has.
plan::Index3 image_extent(const cl_image_desc &description);

std::vector<cl_image_format> image_formats(const Device &device, cl_mem_flags flags,
                                           cl_mem_object_type type);

class Image {
public:
  /// `access` is what kernels may do with it.
  Image(std::shared_ptr<Members> members, cl_mem_flags access, const cl_image_format &format,
        const cl_image_desc &description);

  const cl_image_format &format() const { return format_; }
  const cl_image_desc &description() const { return description_; }
  std::uint64_t pixel() const { return pixel_size(format_); }
  plan::Index3 extent() const { return image_extent(description_); }
  /// The bytes of one pixel of a colour as `clEnqueueFillImage` takes it.
  std::vector<std::byte> encode(const void *colour) const;

  // For each device, one thread at a time may call these.

  DeviceBuffer object(Device &device);
  /// Enqueues a copy from `range` of the device's copy of a storage, unless the object has the
  /// pixels of that `version` of it.
  void load(Lane &lane, const DeviceBuffer &bytes, Range range, std::uint64_t version);
  Completion store(Lane &lane, const DeviceBuffer &bytes, Range range, Watch watch);

private:
  struct Copy {
    Owned<cl_mem> backing; ///< For an image of the kind that needs a buffer.
    Owned<cl_mem> image;
    std::uint64_t serial = 0;
    std::uint64_t version = 0; ///< Of the storage, when it was loaded.
    Completion loaded;
  };

  std::shared_ptr<Members> members_;
  cl_mem_flags access_;
  cl_image_format format_;
  cl_image_desc description_;
  std::vector<Copy> copies_;
};

class Sampler {
public:
  struct Mode {
    cl_bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
  };
  Sampler(const Members &members, const Mode &mode);

  const Mode &mode() const { return mode_; }
  std::uint64_t serial() const { return serial_; }
  /// Made when first used. For each device, one thread at a time may call it.
  cl_sampler object(const Device &device);

private:
  Mode mode_;
  std::uint64_t serial_ = next_serial();
  std::vector<Owned<cl_sampler>> objects_;
};

} // namespace clcl::exec
