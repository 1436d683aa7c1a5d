// Creating and describing images.
#include "icd/memory.hpp"

namespace clcl::icd {
namespace {

bool is_image_type(cl_mem_object_type type) {
  return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

bool contains(const std::vector<cl_image_format> &formats, const cl_image_format &format) {
  return std::ranges::any_of(
      formats, [&](const cl_image_format &other) { return exec::same_format(other, format); });
}

/// The formats that every member that is shown supports, except those that are gone.
std::vector<cl_image_format> common_formats(const Context &context, cl_mem_flags flags,
                                            cl_mem_object_type type) {
  std::vector<cl_image_format> common;
  bool first = true;
  for (std::size_t i = 0; i < context.engine->size(); ++i) {
    const exec::Device &device = context.engine->device(i);
    if (context.device().identity() != exec::Identity::Clcl &&
        &device != &context.engine->primary())
      continue;
    const auto formats = exec::image_formats(device, flags, type);
    if (formats.empty() && (device.failed() || !exec::is_available(device.info().id))) continue;
    if (std::exchange(first, false)) common = formats;
    std::erase_if(common,
                  [&](const cl_image_format &format) { return !contains(formats, format); });
  }
  return common;
}

cl_mem_flags access_of(cl_mem_flags flags) {
  flags &= CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_KERNEL_READ_AND_WRITE;
  return flags != 0 ? flags : CL_MEM_READ_WRITE;
}

void check_image_size(Device &device, const cl_image_desc &description) {
  const cl_mem_object_type type = description.image_type;
  std::array<cl_device_info, 3> limits{CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT,
                                       CL_DEVICE_IMAGE_MAX_ARRAY_SIZE};
  if (type == CL_MEM_OBJECT_IMAGE3D)
    limits = {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT,
              CL_DEVICE_IMAGE3D_MAX_DEPTH};
  if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) limits[0] = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE;
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) limits[1] = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
  const plan::Index3 extent = exec::image_extent(description);
  for (unsigned d = 0; d < 3; ++d) {
    require(extent[d] > 0, CL_INVALID_IMAGE_DESCRIPTOR);
    require(extent[d] == 1 || extent[d] <= device.least<std::size_t>(limits[d]),
            CL_INVALID_IMAGE_SIZE);
  }
}

/// A one-dimensional array's images are rows here, but the API calls their distance a slice pitch.
Volume pixels_on_host(cl_mem_object_type type, const plan::Index3 &size, std::uint64_t row_pitch,
                      std::uint64_t slice_pitch) {
  constexpr std::size_t zero[3] = {};
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    return Volume::from(zero, size, slice_pitch != 0 ? slice_pitch : row_pitch, 0);
  const bool layered = type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  return Volume::from(zero, size, row_pitch, layered ? slice_pitch : 0);
}

cl_mem create_image_with_properties(cl_context owner, const cl_mem_properties *given,
                                    cl_mem_flags flags, const cl_image_format *format,
                                    const cl_image_desc *description, void *data) {
  Context &context = Context::from(owner);
  auto properties = memory_properties(given);
  require(context.device().images(), CL_INVALID_OPERATION);
  check_memory_flags(flags & ~CL_MEM_KERNEL_READ_AND_WRITE, data);
  const std::uint64_t pixel = format != nullptr ? exec::pixel_size(*format) : 0;
  require(pixel != 0, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  require(description != nullptr && is_image_type(description->image_type) &&
              description->num_mip_levels == 0 && description->num_samples == 0,
          CL_INVALID_IMAGE_DESCRIPTOR);
  const cl_mem_object_type type = description->image_type;
  require(type != CL_MEM_OBJECT_IMAGE2D || description->buffer == nullptr, CL_INVALID_OPERATION);
  require((type == CL_MEM_OBJECT_IMAGE1D_BUFFER) == (description->buffer != nullptr),
          CL_INVALID_IMAGE_DESCRIPTOR);
  check_image_size(context.device(), *description);
  require(contains(common_formats(context, access_of(flags), type), *format),
          CL_IMAGE_FORMAT_NOT_SUPPORTED);

  plan::Index3 size = exec::image_extent(*description);
  size[0] *= pixel;
  const Volume layout = pixels_on_host(type, size, 0, 0);
  const std::uint64_t row_pitch = description->image_row_pitch;
  const std::uint64_t slice_pitch = description->image_slice_pitch;
  const auto image = std::make_shared<exec::Image>(access_of(flags), *format, *description);
  std::shared_ptr<Memory> memory;
  if (description->buffer != nullptr) {
    Memory &buffer = Memory::from(description->buffer, CL_INVALID_IMAGE_DESCRIPTOR);
    require(!buffer.image && buffer.context.get() == &context && size[0] <= buffer.range.size(),
            CL_INVALID_IMAGE_DESCRIPTOR);
    memory = make_view(buffer, flags, {0, size[0]});
  } else {
    require(row_pitch % pixel == 0 && (row_pitch == 0 || (data != nullptr && row_pitch >= size[0])),
            CL_INVALID_IMAGE_DESCRIPTOR);
    require(layout.bytes() <= context.device().least<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            CL_INVALID_IMAGE_SIZE);
    memory = make_memory(context, flags, layout, data,
                         pixels_on_host(type, size, row_pitch, slice_pitch), image);
  }
  memory->properties = std::move(properties);
  memory->image = image;
  return memory->hand_out();
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                    const cl_image_desc *description, void *data) {
  return create_image_with_properties(context, nullptr, flags, format, description, data);
}

/// OpenCL 1.1's calls have no descriptor to blame.
cl_mem create_old_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                        const cl_image_desc &description, void *data) {
  try {
    return create_image(context, flags, format, &description, data);
  } catch (const Rejection &rejection) {
    throw Rejection{rejection.code == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE
                                                                  : rejection.code};
  }
}

cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                       std::size_t width, std::size_t height, std::size_t row_pitch, void *data) {
  return create_old_image(context, flags, format,
                          {CL_MEM_OBJECT_IMAGE2D, width, height, 1, 1, row_pitch}, data);
}

cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                       std::size_t width, std::size_t height, std::size_t depth,
                       std::size_t row_pitch, std::size_t slice_pitch, void *data) {
  return create_old_image(context, flags, format,
                          {CL_MEM_OBJECT_IMAGE3D, width, height, depth, 1, row_pitch, slice_pitch},
                          data);
}

void get_supported_image_formats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type,
                                 cl_uint capacity, cl_image_format *out, cl_uint *count) {
  const Context &context = Context::from(handle);
  require(is_image_type(type), CL_INVALID_VALUE);
  return_list(common_formats(context, access_of(flags), type), capacity, out, count);
}

void get_image_info(const Answer &answer, cl_mem handle, cl_image_info name) {
  Memory &memory = Memory::from(handle);
  require(memory.image != nullptr, CL_INVALID_MEM_OBJECT);
  const exec::Image &image = *memory.image;
  const cl_mem_object_type type = image.type();
  const plan::Index3 extent = image.extent();
  const Volume layout = memory.padded.value_or(
      pixels_on_host(type, {extent[0] * image.pixel(), extent[1], extent[2]}, 0, 0));
  const bool rows = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  const bool planes = type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  const bool deep = type == CL_MEM_OBJECT_IMAGE3D;
  switch (name) {
  case CL_IMAGE_FORMAT: return answer.as<cl_image_format>(image.format());
  case CL_IMAGE_ELEMENT_SIZE: return answer.as<std::size_t>(image.pixel());
  case CL_IMAGE_ROW_PITCH: return answer.as<std::size_t>(layout.row_pitch);
  case CL_IMAGE_SLICE_PITCH:
    return answer.as<std::size_t>(rows             ? layout.row_pitch
                                  : planes || deep ? layout.slice_pitch
                                                   : 0);
  case CL_IMAGE_WIDTH: return answer.as<std::size_t>(extent[0]);
  case CL_IMAGE_HEIGHT:
    return answer.as<std::size_t>(planes || deep || type == CL_MEM_OBJECT_IMAGE2D ? extent[1] : 0);
  case CL_IMAGE_DEPTH: return answer.as<std::size_t>(deep ? extent[2] : 0);
  case CL_IMAGE_ARRAY_SIZE:
    return answer.as<std::size_t>(rows ? extent[1] : planes ? extent[2] : 0);
  case CL_IMAGE_BUFFER: return answer.as<cl_mem>(memory.parent ? memory.parent->handle() : nullptr);
  case CL_IMAGE_NUM_MIP_LEVELS:
  case CL_IMAGE_NUM_SAMPLES: return answer.as<cl_uint>(0);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

} // namespace

Volume Memory::locate_pixels(const std::size_t *origin, const std::size_t *region) const {
  require(origin != nullptr && region != nullptr, CL_INVALID_VALUE);
  const plan::Index3 extent = image->extent();
  for (unsigned d = 0; d < 3; ++d)
    require(origin[d] <= extent[d] && region[d] <= extent[d] - origin[d], CL_INVALID_VALUE);
  const std::uint64_t pixel = image->pixel();
  const std::size_t start[] = {origin[0] * pixel, origin[1], origin[2]};
  return locate(Volume::from(start, {region[0] * pixel, region[1], region[2]}, extent[0] * pixel,
                             extent[0] * pixel * extent[1]));
}

Volume Memory::host_pixels(const Volume &box, std::uint64_t row_pitch,
                           std::uint64_t slice_pitch) const {
  return pixels_on_host(image->type(), box.size, row_pitch, slice_pitch);
}

void install_image(cl_icd_dispatch &table) {
  table.clCreateImage = entry<create_image>;
  table.clCreateImageWithProperties = entry<create_image_with_properties>;
  table.clCreateImage2D = entry<create_image_2d>;
  table.clCreateImage3D = entry<create_image_3d>;
  table.clGetSupportedImageFormats = entry<get_supported_image_formats>;
  table.clGetImageInfo = info_entry<get_image_info>;
}

} // namespace clcl::icd
