#pragma once

#include "exec/devices/device.hpp"
#include "metadata/program.hpp"

namespace clcl::exec {

/// The bytes in a pixel, a power of two; 0 for a format that has no such size or that the
/// specification does not define.
std::uint64_t pixel_size(const cl_image_format &format);

constexpr bool same_format(const cl_image_format &a, const cl_image_format &b) {
  return a.image_channel_order == b.image_channel_order &&
         a.image_channel_data_type == b.image_channel_data_type;
}

/// An image's size in pixels, with an array's index as the last dimension that the image has.
plan::Index3 image_extent(const cl_image_desc &description);

std::vector<cl_image_format> image_formats(const Device &device, cl_mem_flags flags,
                                           cl_mem_object_type type);

/// The format and size of an image. Its pixels count as bytes without gaps, row by row.
class Image {
public:
  /// `access` is what kernels may do with it.
  Image(cl_mem_flags access, const cl_image_format &format, const cl_image_desc &description);

  const cl_image_format &format() const { return format_; }
  cl_mem_object_type type() const { return type_; }
  std::uint64_t pixel() const { return size_.pixel; }
  plan::Index3 extent() const { return {size_.extent[0], size_.extent[1], size_.extent[2]}; }
  const metadata::ImageSize &size() const { return size_; }
  bool operator==(const Image &other) const;

  /// Makes the driver's object. That of an image over a buffer uses `buffer`.
  Owned<cl_mem> create_on(const Device &device, cl_mem buffer = nullptr) const;
  /// The bytes of one pixel of a colour as `clEnqueueFillImage` takes it, rounded as the device
  /// does.
  std::vector<std::byte> encode(Device &device, const void *colour) const;

private:
  cl_mem_flags access_;
  cl_image_format format_;
  cl_mem_object_type type_;
  metadata::ImageSize size_;
};

} // namespace clcl::exec
