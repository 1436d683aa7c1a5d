#include "replay/backend.hpp"
#include "support/plain_opencl.hpp"

namespace clcl::test {
namespace {

cl::NDRange to_nd_range(const std::vector<std::size_t> &sizes) {
  switch (sizes.size()) {
  case 0: return cl::NullRange;
  case 1: return {sizes[0]};
  case 2: return {sizes[0], sizes[1]};
  default: return {sizes[0], sizes[1], sizes[2]};
  }
}

cl::Program program_of(const cl::Context &context, const Case &test_case) {
  if (test_case.units.empty()) return built(context, test_case.source, test_case.options);
  std::vector<cl::Program> objects;
  for (const std::string &unit : test_case.units) try {
      objects.emplace_back(context, unit).compile(test_case.options.c_str());
    } catch (const cl::BuildError &error) {
      throw std::runtime_error("OpenCL cannot compile a unit:\n" +
                               error.getBuildLog().at(0).second);
    }
  return cl::linkProgram(objects);
}

cl::ImageFormat format_of(const CaseBuffer &image) {
  const std::map<std::string, cl_channel_type> types{{"char", CL_UNSIGNED_INT8},
                                                     {"short", CL_UNSIGNED_INT16},
                                                     {"int", CL_UNSIGNED_INT32},
                                                     {"float", CL_FLOAT}};
  return {CL_RGBA, types.at(image.type)};
}

struct PlainImage {
  cl::Image2D memory;
  cl::array<cl::size_type, 3> extent;
};

class PlainBackend : public Backend {
public:
  PlainBackend(const Case &test_case, const cl::Device &device)
      : context_(device), queue_(context_, device), program_(program_of(context_, test_case)) {}
  ~PlainBackend() override { release_buffers(); }

  void create_buffers(const std::vector<CaseBuffer> &buffers) override {
    release_buffers();
    images_.clear();
    for (const CaseBuffer &buffer : buffers) {
      if (buffer.is_image()) {
        const std::size_t width = buffer.pixels[0], height = buffer.pixels[1];
        PlainImage &image = images_[BufferId{buffers_.size()}];
        image = {{context_, CL_MEM_READ_WRITE, format_of(buffer), width, height},
                 {width, height, 1}};
        if (!buffer.contents.empty())
          queue_.enqueueWriteImage(image.memory, CL_TRUE, {}, image.extent, 0, 0,
                                   buffer.contents.data());
        buffers_.emplace_back();
        continue;
      }
      if (buffer.parent) {
        const cl_buffer_region region{buffer.offset, buffer.size};
        buffers_.push_back(
            at(*buffer.parent).createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region));
        continue;
      }
      buffers_.emplace_back(context_, CL_MEM_READ_WRITE, buffer.size);
      if (!buffer.contents.empty())
        execute(WriteCommand{BufferId{buffers_.size() - 1}, 0, buffer.contents});
    }
  }

  void execute(const LaunchCommand &launch) override {
    cl::Kernel kernel(program_, launch.kernel.c_str());
    for (cl_uint i = 0; i < launch.arguments.size(); i++) {
      const LaunchCommand::Argument &argument = launch.arguments[i];
      if (const auto *id = std::get_if<BufferId>(&argument))
        images_.contains(*id) ? kernel.setArg(i, images_.at(*id).memory)
                              : kernel.setArg(i, at(*id));
      else if (const auto *value = std::get_if<Bytes>(&argument))
        kernel.setArg(i, value->size(), value->data());
      else if (const auto *local = std::get_if<LocalBytes>(&argument))
        kernel.setArg(i, cl::Local(local->size));
      else
        kernel.setArg(i, cl::Buffer());
    }
    queue_.enqueueNDRangeKernel(kernel, to_nd_range(launch.offset), to_nd_range(launch.global),
                                to_nd_range(launch.local));
  }

  void execute(const WriteCommand &write) override {
    queue_.enqueueWriteBuffer(at(write.buffer), CL_TRUE, write.offset, write.bytes.size(),
                              write.bytes.data());
  }

  void execute(const CopyCommand &copy) override {
    queue_.enqueueCopyBuffer(at(copy.from.buffer), at(copy.to), copy.from.offset, copy.offset,
                             copy.from.size);
  }

  Bytes read(const ReadCommand &range) override {
    Bytes bytes(range.size);
    if (const auto image = images_.find(range.buffer); image != images_.end())
      queue_.enqueueReadImage(image->second.memory, CL_TRUE, {}, image->second.extent, 0, 0,
                              bytes.data());
    else
      queue_.enqueueReadBuffer(at(range.buffer), CL_TRUE, range.offset, range.size, bytes.data());
    return bytes;
  }

private:
  /// NVIDIA's driver can crash if a buffer is released before its sub-buffers.
  void release_buffers() {
    while (!buffers_.empty()) buffers_.pop_back();
  }

  cl::Buffer &at(BufferId id) { return buffers_[static_cast<std::size_t>(id)]; }

  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Program program_;
  std::vector<cl::Buffer> buffers_; ///< Null where the case has an image.
  std::map<BufferId, PlainImage> images_;
};

} // namespace

std::unique_ptr<Backend> make_plain_backend(const Case &test_case) {
  return make_plain_backend(test_case, reference_device(plain_devices()));
}

std::unique_ptr<Backend> make_plain_backend(const Case &test_case, const cl::Device &device) {
  return std::make_unique<PlainBackend>(test_case, device);
}

} // namespace clcl::test
