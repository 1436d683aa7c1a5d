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

class PlainBackend : public Backend {
public:
  PlainBackend(const Case &test_case, const cl::Device &device)
      : device_(device, test_case.source, test_case.options) {}

  void create_buffers(const std::vector<CaseBuffer> &buffers) override {
    buffers_.clear();
    for (const CaseBuffer &buffer : buffers) {
      if (buffer.parent) {
        const cl_buffer_region region{buffer.offset, buffer.size};
        buffers_.push_back(
            at(*buffer.parent).createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region));
        continue;
      }
      buffers_.emplace_back(device_.context, CL_MEM_READ_WRITE, buffer.size);
      if (!buffer.contents.empty())
        execute(WriteCommand{BufferId{buffers_.size() - 1}, 0, buffer.contents});
    }
  }

  void execute(const LaunchCommand &launch) override {
    cl::Kernel kernel(device_.program, launch.kernel.c_str());
    for (cl_uint i = 0; i < launch.arguments.size(); i++) {
      const LaunchCommand::Argument &argument = launch.arguments[i];
      if (const auto *id = std::get_if<BufferId>(&argument))
        kernel.setArg(i, at(*id));
      else if (const auto *value = std::get_if<Bytes>(&argument))
        kernel.setArg(i, value->size(), value->data());
      else if (const auto *local = std::get_if<LocalBytes>(&argument))
        kernel.setArg(i, cl::Local(local->size));
      else
        kernel.setArg(i, cl::Buffer());
    }
    device_.queue.enqueueNDRangeKernel(kernel, to_nd_range(launch.offset),
                                       to_nd_range(launch.global), to_nd_range(launch.local));
  }

  void execute(const WriteCommand &write) override {
    device_.queue.enqueueWriteBuffer(at(write.buffer), CL_TRUE, write.offset, write.bytes.size(),
                                     write.bytes.data());
  }

  void execute(const CopyCommand &copy) override {
    device_.queue.enqueueCopyBuffer(at(copy.from.buffer), at(copy.to), copy.from.offset,
                                    copy.offset, copy.from.size);
  }

  Bytes read(const ReadCommand &range) override {
    Bytes bytes(range.size);
    device_.queue.enqueueReadBuffer(at(range.buffer), CL_TRUE, range.offset, range.size,
                                    bytes.data());
    return bytes;
  }

private:
  cl::Buffer &at(BufferId id) { return buffers_[static_cast<std::size_t>(id)]; }

  PlainProgram device_;
  std::vector<cl::Buffer> buffers_;
};

} // namespace

std::unique_ptr<Backend> make_plain_backend(const Case &test_case) {
  return make_plain_backend(test_case, reference_device(plain_devices()));
}

std::unique_ptr<Backend> make_plain_backend(const Case &test_case, const cl::Device &device) {
  return std::make_unique<PlainBackend>(test_case, device);
}

} // namespace clcl::test
