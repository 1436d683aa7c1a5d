#include "elementwise.hpp"

#include "compound.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <utility>

namespace clcl::bench {
namespace {

constexpr std::size_t map_group = 256, staging_threads = 12;
constexpr std::size_t chunk_items = 1 << 19, chunk_bytes = chunk_items * sizeof(float);
/// The inputs repeat after a prime number of elements, so a misplaced chunk shows.
constexpr std::size_t input_period = 4093;

float input_value(std::size_t array, std::size_t index) {
  return 1 + index * (array + 1) % input_period;
}

} // namespace

/// One thread's queue with two sets of buffers, so that it copies one chunk while the GPU has the
/// other.
class Elementwise::Lane {
public:
  Lane(const Elementwise &job, const test::PlainProgram &program)
      : job_(job), queue_(program.context, program.context.getInfo<CL_CONTEXT_DEVICES>()[0]) {
    for (Slot &slot : slots_) {
      for (std::size_t a = 0; a <= job.inputs(); a++) {
        slot.device.emplace_back(program.context, CL_MEM_READ_WRITE, chunk_bytes);
        slot.pinned.emplace_back(program.context, CL_MEM_ALLOC_HOST_PTR, chunk_bytes);
        slot.mapped.push_back(queue_.enqueueMapBuffer(slot.pinned[a], CL_TRUE,
                                                      CL_MAP_READ | CL_MAP_WRITE, 0, chunk_bytes));
      }
      slot.kernel = bind(program.program, slot.device);
    }
  }

  ~Lane() {
    for (const Slot &slot : slots_)
      for (std::size_t a = 0; a < slot.mapped.size(); a++)
        clEnqueueUnmapMemObject(queue_(), slot.pinned[a](), slot.mapped[a], 0, nullptr, nullptr);
    clFinish(queue_());
  }

  /// Takes chunks from `next`, the first element that no lane has taken, until none is left.
  void run(std::atomic<std::size_t> &next) {
    std::size_t turn = 0;
    for (std::size_t first = 0; (first = next.fetch_add(chunk_items)) < job_.size_;) {
      send(slots_[turn], first);
      receive(slots_[turn ^= 1]);
    }
    receive(slots_[turn ^ 1]);
  }

private:
  struct Slot {
    std::vector<cl::Buffer> device, pinned;
    std::vector<void *> mapped;
    cl::Kernel kernel;
    cl::Event done;
    float *destination = nullptr; ///< Null while the slot is free.
  };

  void send(Slot &slot, std::size_t first) {
    for (std::size_t a = 0; a < job_.inputs(); a++) {
      std::memcpy(slot.mapped[a], &job_.arrays_[a][first], chunk_bytes);
      queue_.enqueueWriteBuffer(slot.device[a], CL_FALSE, 0, chunk_bytes, slot.mapped[a]);
    }
    job_.enqueue(queue_, slot.kernel, chunk_items);
    queue_.enqueueReadBuffer(slot.device.back(), CL_FALSE, 0, chunk_bytes, slot.mapped.back(),
                             nullptr, &slot.done);
    queue_.flush();
    slot.destination = &job_.arrays_.back()[first];
  }

  static void receive(Slot &slot) {
    if (slot.destination == nullptr) return;
    slot.done.wait();
    std::memcpy(slot.destination, slot.mapped.back(), chunk_bytes);
    slot.destination = nullptr;
  }

  const Elementwise &job_;
  cl::CommandQueue queue_;
  std::array<Slot, 2> slots_;
};

Elementwise::Elementwise(std::string source, std::size_t inputs, std::size_t size)
    : source_(std::move(source)), size_(size) {
  for (std::size_t a = 0; a <= inputs; a++) {
    auto *array = static_cast<float *>(std::aligned_alloc(4096, size * sizeof(float)));
    if (array == nullptr) throw std::bad_alloc();
    arrays_.emplace_back(array);
    for (std::size_t i = 0; i < size; i++) array[i] = a < inputs ? input_value(a, i) : 0;
  }
}

test::PlainProgram Elementwise::build(const Device &device) const {
  return {plain_handle(device), source_, distinct_option()};
}

cl::Kernel Elementwise::bind(const cl::Program &program, const std::vector<cl::Buffer> &buffers) {
  cl::Kernel kernel(program, "map");
  for (std::size_t a = 0; a < buffers.size(); a++) kernel.setArg(a, buffers[a]);
  return kernel;
}

void Elementwise::enqueue(const cl::CommandQueue &queue, cl::Kernel kernel,
                          std::size_t items) const {
  kernel.setArg(arrays_.size(), factor);
  kernel.setArg(arrays_.size() + 1, loops);
  queue.enqueueNDRangeKernel(kernel, cl::NullRange, items, map_group);
}

std::function<void()> Elementwise::plain(const test::PlainProgram &program) {
  const std::size_t bytes = size_ * sizeof(float);
  std::vector<cl::Buffer> buffers;
  for (std::size_t a = 0; a <= inputs(); a++)
    buffers.emplace_back(program.context, a < inputs() ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY,
                         bytes);
  return [=, this, queue = program.queue, kernel = bind(program.program, buffers)] {
    for (std::size_t a = 0; a < inputs(); a++)
      queue.enqueueWriteBuffer(buffers[a], CL_TRUE, 0, bytes, arrays_[a].get());
    enqueue(queue, kernel, size_);
    queue.enqueueReadBuffer(buffers.back(), CL_TRUE, 0, bytes, arrays_.back().get());
  };
}

std::function<void()> Elementwise::staged(const Device &gpu) {
  const test::PlainProgram program = build(gpu);
  const auto lanes = std::make_shared<std::deque<Lane>>();
  for (std::size_t i = 0; i < staging_threads; i++) lanes->emplace_back(*this, program);
  return [program, lanes, team = std::make_shared<Team>(staging_threads)] {
    std::atomic<std::size_t> next = 0;
    team->run([&](std::size_t i) { (*lanes)[i].run(next); });
  };
}

std::function<void()> Elementwise::in_place(const std::vector<Device> &cpus) {
  const auto bounds = divide(size_ / map_group, std::vector<double>(cpus.size(), 1));
  std::vector<std::function<void()>> parts;
  for (std::size_t d = 0; d < cpus.size(); d++) {
    const test::PlainProgram program = build(cpus[d]);
    const std::size_t items = (bounds[d + 1] - bounds[d]) * map_group;
    std::vector<cl::Buffer> buffers;
    buffers.reserve(arrays_.size());
    for (const auto &array : arrays_)
      buffers.emplace_back(program.context, CL_MEM_USE_HOST_PTR, items * sizeof(float),
                           &array[bounds[d] * map_group]);
    // A CPU driver reads the inputs where they are. The result's check would show if it did not.
    parts.emplace_back([=, this, queue = program.queue, kernel = bind(program.program, buffers)] {
      enqueue(queue, kernel, items);
      void *mapped =
          queue.enqueueMapBuffer(buffers.back(), CL_TRUE, CL_MAP_READ, 0, items * sizeof(float));
      queue.enqueueUnmapMemObject(buffers.back(), mapped);
      queue.finish();
    });
  }
  return [parts, team = std::make_shared<Team>(parts.size())] {
    team->run([&](std::size_t d) { parts[d](); });
  };
}

std::shared_ptr<Elementwise> Elementwise::copy() const {
  return std::make_shared<Elementwise>(source_, inputs(), size_);
}

void Elementwise::take_output(const Elementwise &other) {
  std::memcpy(arrays_.back().get(), other.arrays_.back().get(), size_ * sizeof(float));
  std::memset(other.arrays_.back().get(), 0, size_ * sizeof(float));
}

Contender Elementwise::pinned(const Device &gpu) {
  constexpr std::size_t queues = 4, items = 1 << 20, bytes = items * sizeof(float);
  struct Pipe {
    cl::CommandQueue queue;
    std::vector<cl::Buffer> buffers;
    cl::Kernel kernel;
  };
  struct State {
    std::shared_ptr<Elementwise> own;
    std::vector<cl::Buffer> pins;
    std::array<Pipe, queues> pipes;
  };
  const test::PlainProgram program = build(gpu);
  const auto state = std::make_shared<State>(State{copy()});
  for (const auto &array : state->own->arrays_)
    state->pins.emplace_back(program.context, CL_MEM_USE_HOST_PTR, size_ * sizeof(float),
                             array.get());
  for (Pipe &pipe : state->pipes) {
    pipe.queue = cl::CommandQueue(program.context, plain_handle(gpu));
    for (std::size_t a = 0; a <= inputs(); a++)
      pipe.buffers.emplace_back(program.context, CL_MEM_READ_WRITE, bytes);
    pipe.kernel = bind(program.program, pipe.buffers);
  }
  const auto run = [this, state] {
    const auto &arrays = state->own->arrays_;
    for (std::size_t first = 0; first < size_; first += items) {
      const Pipe &pipe = state->pipes[first / items % queues];
      for (std::size_t a = 0; a < inputs(); a++)
        pipe.queue.enqueueWriteBuffer(pipe.buffers[a], CL_FALSE, 0, bytes, &arrays[a][first]);
      enqueue(pipe.queue, pipe.kernel, items);
      pipe.queue.enqueueReadBuffer(pipe.buffers.back(), CL_FALSE, 0, bytes, &arrays.back()[first]);
      pipe.queue.flush();
    }
    for (const Pipe &pipe : state->pipes) pipe.queue.finish();
  };
  return {.method = "by hand, arrays pinned in place",
          .devices = gpu.name,
          .run = run,
          .collect = [this, state] { take_output(*state->own); }};
}

std::function<void()>
Elementwise::call(std::function<void(const float *, const float *, float *, long)> loop) {
  return [this, loop = std::move(loop)] {
    loop(arrays_[0].get(), arrays_[inputs() - 1].get(), arrays_.back().get(), long(size_));
  };
}

Contender Elementwise::wrapped() {
  const Context context;
  const Kernel kernel(Program::from_source(context, source_, distinct_option()), "map");
  const auto own = copy();
  std::vector<Buffer> buffers;
  buffers.reserve(arrays_.size());
  for (const auto &array : own->arrays_)
    buffers.push_back(Buffer::wrap(context, array.get(), size_ * sizeof(float)));
  const auto run = [=, this] {
    // As if the host had made new inputs, so that no device's copy counts.
    for (std::size_t a = 0; a < inputs(); a++) buffers[a].acquire(Buffer::Use::Overwrite);
    std::vector<Argument> arguments(buffers.begin(), buffers.end());
    arguments.insert(arguments.end(), {factor, loops});
    kernel.run({{size_}, {map_group}}, arguments);
    buffers.back().acquire(Buffer::Use::Read);
  };
  const auto note = [context, noted = std::make_shared<Report>()](const Outcome &outcome) {
    const Report earlier = std::exchange(*noted, context.report());
    return describe_shares(*noted, earlier) + ", " +
           fixed((noted->bytes_moved - earlier.bytes_moved) / 0x1p20 / outcome.runs, 0) +
           " MiB moved a run";
  };
  // In this order, the buffers go before the arrays.
  return {.method = "clcl, own interface",
          .devices = describe(context.devices()),
          .run = [kept = std::pair(own, run)] { kept.second(); },
          .note = note,
          .collect = [this, own] { take_output(*own); }};
}

bool Elementwise::check(const std::function<float(float, float)> &expected) {
  std::vector<float> period(input_period);
  for (std::size_t i = 0; i < input_period; i++)
    period[i] = expected(input_value(0, i), input_value(inputs() - 1, i));
  bool right = true;
  for (std::size_t first = 0; first < size_; first += input_period) {
    const std::size_t bytes = std::min(input_period, size_ - first) * sizeof(float);
    right &= std::memcmp(&arrays_.back()[first], period.data(), bytes) == 0;
    std::memset(&arrays_.back()[first], 0, bytes);
  }
  return right;
}

} // namespace clcl::bench
