#include "exec/memory/image.hpp"

namespace clcl::exec {
namespace {

constexpr std::size_t image_origin[3] = {};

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
  case CL_sRGB: return 3;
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

/// Lends `size` bytes to the blocking transfers of `move`, and for good if a remote device is lost.
cl_int through_host(std::uint64_t size, const std::function<cl_int(std::byte *)> &move) {
  const std::shared_ptr<std::byte> scratch = allocate_host(size);
  const cl_int status = move(scratch.get());
  if (status == CL_DEVICE_NOT_AVAILABLE) keep_for_good(scratch);
  return status;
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
  return formats;
} catch (const Error &) {
  if (device.failed()) return {};
  throw;
}

Image::Image(std::shared_ptr<Members> members, cl_mem_flags access, const cl_image_format &format,
             const cl_image_desc &description)
    : members_(std::move(members)), access_(access & ~CL_MEM_KERNEL_READ_AND_WRITE),
      format_(format), description_(description), copies_(members_->size()) {
  description_.image_row_pitch = description_.image_slice_pitch = 0;
  description_.buffer = nullptr;
}

std::vector<std::byte> Image::encode(const void *colour) const {
  // A device does the conversion, so that it rounds as a driver's own fill would.
  Device &device = members_->primary();
  const cl_image_desc one{CL_MEM_OBJECT_IMAGE2D, 1, 1};
  const auto dot = create("creating an image", device.cl().clCreateImage, device.context(), access_,
                          &format_, &one, nullptr);
  constexpr std::size_t size[] = {1, 1, 1};
  const auto bytes = std::make_shared<std::vector<std::byte>>(pixel());
  device.lane().submit("filling an image", {.keep = bytes, .blocking = true},
                       [&](cl_command_queue queue, cl_event *) {
                         const cl_int status = device.cl().clEnqueueFillImage(
                             queue, dot.get(), colour, image_origin, size, 0, nullptr, nullptr);
                         if (status != CL_SUCCESS) return status;
                         return device.cl().clEnqueueReadImage(queue, dot.get(), CL_TRUE,
                                                               image_origin, size, 0, 0,
                                                               bytes->data(), 0, nullptr, nullptr);
                       });
  return *bytes;
}

DeviceBuffer Image::object(Device &device) {
  Copy &copy = copies_[device.index()];
  if (!copy.image) {
    const std::string what = "allocating an image on " + device.label();
    cl_image_desc description = description_;
    if (description.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
      copy.backing = create(what, device.cl().clCreateBuffer, device.context(), CL_MEM_READ_WRITE,
                            description.image_width * pixel(), nullptr);
      description.buffer = copy.backing.get();
    }
    copy.image = create(what, device.cl().clCreateImage, device.context(), access_, &format_,
                        &description, nullptr);
    copy.serial = next_serial();
  }
  return {copy.image.get(), 0, copy.serial};
}

void Image::load(Lane &lane, const DeviceBuffer &bytes, Range range, std::uint64_t version) {
  const Device &device = lane.device();
  Copy &copy = copies_[device.index()];
  if (copy.version == version) return lane.follow(copy.loaded);
  const std::uint64_t offset = range.begin - bytes.origin;
  copy.loaded = lane.submit("loading an image", {}, [&](cl_command_queue queue, cl_event *) {
    if (copy.backing)
      return device.cl().clEnqueueCopyBuffer(queue, bytes.buffer, copy.backing.get(), offset, 0,
                                             range.size(), 0, nullptr, nullptr);
    const cl_icd_dispatch &cl = device.cl();
    cl_int status =
        cl.clEnqueueCopyBufferToImage(queue, bytes.buffer, copy.image.get(), offset, image_origin,
                                      extent().data(), 0, nullptr, nullptr);
    if (status != CL_INVALID_VALUE) return status;
    // NVIDIA's driver refuses that for some types of image.
    return through_host(range.size(), [&](std::byte *pixels) {
      status = cl.clEnqueueReadBuffer(queue, bytes.buffer, CL_TRUE, offset, range.size(), pixels, 0,
                                      nullptr, nullptr);
      if (status != CL_SUCCESS) return status;
      return cl.clEnqueueWriteImage(queue, copy.image.get(), CL_TRUE, image_origin, extent().data(),
                                    0, 0, pixels, 0, nullptr, nullptr);
    });
  });
  copy.version = version;
}

Completion Image::store(Lane &lane, const DeviceBuffer &bytes, Range range, Watch watch) {
  const Device &device = lane.device();
  const Copy &copy = copies_[device.index()];
  const std::uint64_t offset = range.begin - bytes.origin;
  return lane.submit(
      "storing an image", std::move(watch), [&](cl_command_queue queue, cl_event *event) {
        if (copy.backing)
          return device.cl().clEnqueueCopyBuffer(queue, copy.backing.get(), bytes.buffer, 0, offset,
                                                 range.size(), 0, nullptr, event);
        const cl_icd_dispatch &cl = device.cl();
        cl_int status =
            cl.clEnqueueCopyImageToBuffer(queue, copy.image.get(), bytes.buffer, image_origin,
                                          extent().data(), offset, 0, nullptr, event);
        if (status != CL_INVALID_VALUE) return status;
        return through_host(range.size(), [&](std::byte *pixels) {
          status = cl.clEnqueueReadImage(queue, copy.image.get(), CL_TRUE, image_origin,
                                         extent().data(), 0, 0, pixels, 0, nullptr, nullptr);
          if (status != CL_SUCCESS) return status;
          return cl.clEnqueueWriteBuffer(queue, bytes.buffer, CL_TRUE, offset, range.size(), pixels,
                                         0, nullptr, event);
        });
      });
}

Sampler::Sampler(const Members &members, const Mode &mode) : mode_(mode), objects_(members.size()) {
  object(members.primary());
}

cl_sampler Sampler::object(const Device &device) {
  Owned<cl_sampler> &own = objects_[device.index()];
  if (!own)
    own = create("creating a sampler on " + device.label(), device.cl().clCreateSampler,
                 device.context(), mode_.normalized, mode_.addressing, mode_.filter);
  return own.get();
}

} // namespace clcl::exec
