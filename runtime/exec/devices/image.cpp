#include "exec/devices/image.hpp"

namespace clcl::exec {
namespace {

std::uint64_t channels_of(cl_channel_order order) {
  switch (order) {
  case CL_R:
  case CL_A:
  case CL_Rx:
  case CL_INTENSITY:
  case CL_LUMINANCE:
  case CL_DEPTH: return 1;
  case CL_RG:
  case CL_RA:
  case CL_RGx: return 2;
  case CL_RGBA:
  case CL_BGRA:
  case CL_ARGB:
  case CL_ABGR:
  case CL_sRGBx:
  case CL_sRGBA:
  case CL_sBGRA: return 4;
  default: return 0;
  }
}

} // namespace

std::uint64_t pixel_size(const cl_image_format &format) {
  const cl_channel_order order = format.image_channel_order;
  const bool rgb = order == CL_RGB || order == CL_RGBx;
  switch (format.image_channel_data_type) {
  case CL_UNORM_SHORT_565:
  case CL_UNORM_SHORT_555: return rgb ? 2 : 0;
  case CL_UNORM_INT_101010: return rgb ? 4 : 0;
  case CL_UNORM_INT_101010_2: return order == CL_RGBA ? 4 : 0;
  case CL_SNORM_INT8:
  case CL_UNORM_INT8:
  case CL_SIGNED_INT8:
  case CL_UNSIGNED_INT8: return channels_of(order);
  case CL_SNORM_INT16:
  case CL_UNORM_INT16:
  case CL_SIGNED_INT16:
  case CL_UNSIGNED_INT16:
  case CL_HALF_FLOAT: return 2 * channels_of(order);
  case CL_SIGNED_INT32:
  case CL_UNSIGNED_INT32:
  case CL_FLOAT: return 4 * channels_of(order);
  default: return 0;
  }
}

plan::Index3 image_extent(const cl_image_desc &description) {
  const std::size_t width = description.image_width;
  switch (description.image_type) {
  case CL_MEM_OBJECT_IMAGE1D_ARRAY: return {width, description.image_array_size, 1};
  case CL_MEM_OBJECT_IMAGE2D: return {width, description.image_height, 1};
  case CL_MEM_OBJECT_IMAGE2D_ARRAY:
    return {width, description.image_height, description.image_array_size};
  case CL_MEM_OBJECT_IMAGE3D: return {width, description.image_height, description.image_depth};
  default: return {width, 1, 1};
  }
}

std::vector<cl_image_format> image_formats(const Device &device, cl_mem_flags flags,
                                           cl_mem_object_type type) try {
  const auto list = device.cl().clGetSupportedImageFormats;
  cl_uint count = 0;
  if (list(device.context(), flags, type, 0, nullptr, &count) != CL_SUCCESS || count == 0)
    return {};
  std::vector<cl_image_format> formats(count);
  check(list(device.context(), flags, type, count, formats.data(), nullptr),
        "listing image formats");
  std::erase_if(formats, [](const cl_image_format &format) { return pixel_size(format) == 0; });
  return formats;
} catch (const Error &) {
  if (device.failed()) return {};
  throw;
}

Image::Image(cl_mem_flags access, const cl_image_format &format, const cl_image_desc &description)
    : access_(access & ~CL_MEM_KERNEL_READ_AND_WRITE), format_(format),
      type_(description.image_type) {
  std::ranges::copy(image_extent(description), size_.extent.begin());
  size_.pixel = pixel_size(format);
}

bool Image::operator==(const Image &other) const {
  return access_ == other.access_ && same_format(format_, other.format_) && type_ == other.type_ &&
         size_.extent == other.size_.extent;
}

Owned<cl_mem> Image::create_on(const Device &device, cl_mem buffer) const {
  const auto [width, height, depth] = size_.extent;
  cl_image_desc description{type_, width, height, depth,
                            type_ == CL_MEM_OBJECT_IMAGE1D_ARRAY ? height : depth};
  description.buffer = buffer;
  return create("allocating an image on " + device.label(), device.cl().clCreateImage,
                device.context(), access_, &format_, &description, nullptr);
}

std::vector<std::byte> Image::encode(Device &device, const void *colour) const {
  const Owned<cl_mem> dot =
      Image(access_, format_, {CL_MEM_OBJECT_IMAGE2D, 1, 1}).create_on(device);
  constexpr std::size_t origin[3] = {}, size[] = {1, 1, 1};
  const auto bytes = std::make_shared<std::vector<std::byte>>(pixel());
  device.lane().submit("filling an image", {.keep = bytes, .blocking = true},
                       [&](cl_command_queue queue, cl_event *) {
                         const cl_int status = device.cl().clEnqueueFillImage(
                             queue, dot.get(), colour, origin, size, 0, nullptr, nullptr);
                         if (status != CL_SUCCESS) return status;
                         return device.cl().clEnqueueReadImage(queue, dot.get(), CL_TRUE, origin,
                                                               size, 0, 0, bytes->data(), 0,
                                                               nullptr, nullptr);
                       });
  return *bytes;
}

} // namespace clcl::exec
