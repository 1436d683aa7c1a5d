#include "support/plain_opencl.hpp"

#include "front_end.hpp"
#include "support/drivers.hpp"

#include <clcl/clcl.hpp>
#include <deque>

namespace clcl::test {

const char *const front_end_source = R"(
  #define Y ((int)get_global_id(0))
  #define SIDE ((int)get_global_size(0))
  #define I (Y * SIDE + x)
  #define PAIR global uint *out, global const uint *in
  #define ROW for (int x = 0; x < SIDE; ++x)
  kernel void blur(PAIR) { ROW out[I] = 3 * out[I] + (Y > 0 ? in[I - SIDE] : 1); }
  kernel void assign(PAIR) { ROW out[I] = 5 * in[I] + I; }
  kernel void turn(PAIR) { ROW out[x * SIDE + Y] += in[I] + 1; }
  kernel void count(PAIR) { ROW atomic_add(&out[in[I] % 64], 1); }
  kernel void scatter(PAIR) { ROW out[(I * 5 + 3) % (SIDE * SIDE)] += in[I] | 1; }
  #ifdef IMAGES
  kernel void paint(PAIR, write_only image2d_t image) {
    ROW out[I] = 3 * out[I] + (Y > 0 ? in[I - SIDE] : 1);
    write_imageui(image, (int2)(0, Y), (uint4)(1));
  }
  #endif
)";

namespace {

constexpr std::size_t grid_bytes = cells * sizeof(std::uint32_t);
constexpr std::size_t group_width = 16;

class CompoundFrontEnd : public FrontEnd {
public:
  CompoundFrontEnd()
      : device_(load_compound_device()), context_(device_),
        program_(built(context_, front_end_source, "-DIMAGES")),
        image_(context_, CL_MEM_WRITE_ONLY, {CL_RGBA, CL_UNSIGNED_INT8}, side, side),
        queue_(context_, device_) {
    for (std::size_t i = 0; i < grid_count; ++i)
      buffers_.emplace_back(context_, i == 0 ? CL_MEM_ALLOC_HOST_PTR : 0, grid_bytes);
  }
  ~CompoundFrontEnd() override { clFinish(queue_()); }

  void write(std::size_t target, const Grid &contents) override {
    queue_.enqueueWriteBuffer(buffers_[target], ++turn_ % 2, 0, grid_bytes,
                              in_transit_.emplace_back(contents).data());
  }
  void fill(std::size_t target, std::uint32_t value) override {
    queue_.enqueueFillBuffer(buffers_[target], value, 0, grid_bytes);
  }
  void copy(std::size_t target, std::size_t source) override {
    queue_.enqueueCopyBuffer(buffers_[source], buffers_[target], 0, 0, grid_bytes);
  }

  void launch(const std::string &name, std::size_t target, std::size_t source) override {
    cl::Kernel kernel(program_, name.c_str());
    kernel.setArg(0, buffers_[target]);
    kernel.setArg(1, buffers_[source]);
    if (name == "paint") kernel.setArg(2, image_);
    std::vector<cl::Event> gates;
    if (++turn_ % 3 == 0) gates.push_back(cl::UserEvent(context_));
    cl::Event event;
    queue_.enqueueNDRangeKernel(kernel, cl::NullRange, side, group_width, &gates,
                                turn_ % 3 == 1 ? &event : nullptr);
    for (const cl::Event &gate : gates) clSetUserEventStatus(gate(), CL_COMPLETE);
  }

  void increment(std::size_t target) override {
    auto *words = static_cast<std::uint32_t *>(queue_.enqueueMapBuffer(
        buffers_[target], CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, grid_bytes));
    for (std::size_t i = 0; i < cells; ++i) ++words[i];
    queue_.enqueueUnmapMemObject(buffers_[target], words);
  }

  Grid read(std::size_t source) override {
    Grid &contents = in_transit_.emplace_back(cells);
    const bool blocking = ++turn_ % 2 == 0;
    cl::Event event;
    queue_.enqueueReadBuffer(buffers_[source], blocking, 0, grid_bytes, contents.data(), nullptr,
                             blocking ? nullptr : &event);
    if (!blocking) event.wait();
    return contents;
  }

  void finish() override { queue_.finish(); }
  void recover() override {
    clFinish(queue_());
    queue_ = cl::CommandQueue(context_, device_);
  }

private:
  std::deque<Grid> in_transit_;
  cl::Device device_;
  cl::Context context_;
  cl::Program program_;
  cl::Image2D image_;
  std::vector<cl::Buffer> buffers_;
  cl::CommandQueue queue_;
  unsigned turn_ = 0;
};

class LibraryFrontEnd : public FrontEnd {
public:
  explicit LibraryFrontEnd(bool as_jobs)
      : program_(Program::from_source(context_, front_end_source)), as_jobs_(as_jobs) {
    buffers_.push_back(Buffer::wrap(context_, wrapped_));
    while (buffers_.size() < grid_count) buffers_.emplace_back(context_, grid_bytes);
  }

  void write(std::size_t target, const Grid &contents) override {
    buffers_[target].write(contents);
  }
  void fill(std::size_t target, std::uint32_t value) override {
    buffers_[target].fill(&value, sizeof value);
  }
  void copy(std::size_t target, std::size_t source) override {
    buffers_[target].copy_from(buffers_[source]);
  }
  void launch(const std::string &name, std::size_t target, std::size_t source) override {
    Kernel kernel(program_, name == "paint" ? "blur" : name);
    if (as_jobs_) kernel = kernel.on(turn_++ % context_.devices().size(), true);
    kernel({{side}, {group_width}}, buffers_[target], buffers_[source]);
  }
  void increment(std::size_t target) override {
    auto *words = static_cast<std::uint32_t *>(buffers_[target].acquire());
    for (std::size_t i = 0; i < cells; ++i) ++words[i];
  }
  Grid read(std::size_t source) override {
    Grid contents(cells);
    buffers_[source].read(contents);
    return contents;
  }
  void finish() override { context_.finish(); }
  void recover() override {
    // Each launch that failed in the background is reported by itself.
    for (int i = 0; i < 100; ++i) {
      try {
        return finish();
      } catch (const Error &) {
      }
    }
  }

private:
  Grid wrapped_ = Grid(cells);
  Context context_;
  Program program_;
  std::vector<Buffer> buffers_;
  bool as_jobs_;
  std::size_t turn_ = 0;
};

} // namespace

std::unique_ptr<FrontEnd> open_compound_front_end() { return std::make_unique<CompoundFrontEnd>(); }

std::unique_ptr<FrontEnd> open_library_front_end(bool as_jobs) {
  return std::make_unique<LibraryFrontEnd>(as_jobs);
}

} // namespace clcl::test
