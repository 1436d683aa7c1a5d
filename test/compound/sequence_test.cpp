// Random commands must show the host the same bytes on the compound device, however they are spread
// over queues and held back by events, as on a real device that runs them one after another.
#include "fixture.hpp"

#include <deque>
#include <random>

namespace clcl::test {
namespace {

const char *const sequence_source = R"(
#define ID ((uint)get_global_id(0))
// Takes ROUNDS of time, and is 0 or 1.
uint dawdle(uint k) {
  for (int i = 0; i < ROUNDS; i++) k = k * k + ID;
  return k == 12345;
}
kernel void blend(global uint *out, global const uint *in, uint k) {
  out[ID] = 3 * out[ID] + in[min(ID + 1, 1023u)] + k + dawdle(k);
}
kernel void stride(global uint *out, global const uint *in, uint k) {
  for (int row = 0; row < 8; row++) out[row * 128 + ID] = in[row * 128 + ID] ^ k;
}
kernel void tally(global uint *out, global const uint *in, uint k) {
  atomic_add(&out[in[ID] % 1000], k + dawdle(k));
}
kernel void scatter(global uint *out, global const uint *in, uint k) {
  if (in[ID] & 4) out[(37 * ID + k) % 1024] = in[ID] + dawdle(k);
}
kernel void alone(volatile global uint *out, global const uint *in, uint k) {
  out[ID] += in[1023 - ID] * k + 0 * out[in[ID] % 1024];
}
kernel void sample(global uint *out, read_only image2d_t in, uint k) {
  const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
  out[ID] += as_uint(convert_uchar4(read_imageui(in, nearest, (int2)(ID / 32, (ID + k) % 32))));
}
kernel void paint(write_only image2d_t out, global const uint *in, uint k) {
  if ((ID + k) % 3) write_imageui(out, (int2)(ID % 32, ID / 32), convert_uint4(as_uchar4(in[ID])));
})";

constexpr std::size_t word = sizeof(cl_uint);
constexpr std::size_t parent_count = 4;
constexpr std::size_t image_id = parent_count;
constexpr std::size_t image_side = 32;
/// Sub-buffers start at multiples of a page, which suits every driver.
constexpr std::size_t pages_in_parent = 3;
constexpr std::size_t parent_words = pages_in_parent * item_count;

using Triple = std::array<std::size_t, 3>;
using WaitList = const std::vector<cl::Event> *;

class Random {
public:
  explicit Random(unsigned seed) : engine_(seed) {}
  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool one_in(std::size_t n) { return below(n) == 0; }
  Words words(std::size_t count) {
    Words result(count);
    std::ranges::generate(result, std::ref(engine_));
    return result;
  }

private:
  std::mt19937 engine_;
};

/// Chooses queues, wait lists and blocking for commands, such that they take effect in order.
class Orderer {
public:
  /// Unless `free`, every command goes to one queue, and blocks if it can.
  Orderer(const Bench &bench, unsigned seed, bool free)
      : context_(bench.context), queues_{bench.queue}, random_(seed), free_(free) {
    if (!free) return;
    queues_.emplace_back(context_, bench.device, CL_QUEUE_PROFILING_ENABLE);
    queues_.emplace_back(context_, bench.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  }

  using Enqueue = std::function<void(cl::CommandQueue &, cl_bool, WaitList, cl::Event *)>;

  /// Enqueues a command that reads and writes the objects of these numbers. If `awaited`, it is
  /// complete on return.
  void enqueue(std::optional<std::size_t> read, std::optional<std::size_t> written,
               const Enqueue &call, bool awaited = false) {
    const bool blocking = !free_ || random_.one_in(8);
    if (!tangled_) {
      call(queues_[0], blocking, nullptr, nullptr);
      if (awaited && !blocking) queues_[0].finish();
      return;
    }
    std::vector<cl::Event> after;
    if (read && writer_[*read]() != nullptr) after.push_back(writer_[*read]);
    if (written) after.insert(after.end(), users_[*written].begin(), users_[*written].end());
    if (random_.one_in(5)) after.push_back(gates_.emplace_back(context_));
    if (blocking || random_.one_in(8)) open_gates();

    cl::CommandQueue &queue = queues_[random_.below(queues_.size())];
    if (!after.empty() && random_.one_in(6)) {
      queue.enqueueBarrierWithWaitList(&after);
      after.clear();
    }
    cl::Event event;
    call(queue, blocking, &after, &event);
    if (read) users_[*read].push_back(event);
    if (written) users_[*written] = {writer_[*written] = event};
    if (awaited) open_gates(), event.wait();
  }

  /// Waits for everything, and decides whether the next commands use events at all.
  void settle() {
    open_gates();
    for (const cl::CommandQueue &queue : queues_) queue.finish();
    writer_ = {};
    users_ = {};
    tangled_ = free_ && !random_.one_in(3);
  }

private:
  void open_gates() {
    for (; !gates_.empty(); gates_.pop_back()) gates_.back().setStatus(CL_COMPLETE);
  }

  cl::Context context_;
  std::vector<cl::CommandQueue> queues_;
  Random random_;
  bool free_;
  bool tangled_ = false;
  std::vector<cl::UserEvent> gates_;
  std::array<cl::Event, image_id + 1> writer_;
  std::array<std::vector<cl::Event>, image_id + 1> users_; ///< The last writer and its readers.
};

/// Plays the commands of one seed.
class Player {
public:
  Player(const Bench &bench, cl::Program program, unsigned seed, bool reference)
      : program_(std::move(program)), random_(seed), orderer_(bench, seed, !reference),
        reference_(reference) {
    const cl_mem_flags placements[parent_count] = {CL_MEM_USE_HOST_PTR, CL_MEM_USE_HOST_PTR,
                                                   CL_MEM_COPY_HOST_PTR,
                                                   CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
    for (const cl_mem_flags flags : placements) {
      const std::size_t skew = random_.below(4);
      parents_.emplace_back(bench.context, flags, parent_words * word,
                            source(parent_words + skew) + skew);
    }
    image_ = cl::Image2D(bench.context, CL_MEM_COPY_HOST_PTR, {CL_RGBA, CL_UNSIGNED_INT8},
                         image_side, image_side, 0, source(item_count));
  }

  /// Returns all that the host saw.
  std::deque<Words> play() {
    constexpr std::array commands{&Player::launch,    &Player::launch,   &Player::launch,
                                  &Player::launch,    &Player::transfer, &Player::transfer_box,
                                  &Player::copy,      &Player::copy_box, &Player::fill,
                                  &Player::use_image, &Player::map};
    for (int step = 0; step < 120; step++) {
      if (step % 30 == 0) orderer_.settle();
      (this->*commands[random_.below(commands.size())])();
    }
    orderer_.settle();
    for (std::size_t id = 0; id < parent_count; id++)
      orderer_.enqueue(id, {}, [&](auto &queue, auto blocking, auto after, auto done) {
        queue.enqueueReadBuffer(parents_[id], blocking, 0, parent_words * word,
                                target(parent_words), after, done);
      });
    orderer_.settle();
    return seen_;
  }

private:
  /// A buffer or a new sub-buffer, which is released while its commands may still be waiting.
  struct View {
    std::size_t id, words;
    cl::Buffer argument;
    /// For commands other than launches. PoCL mishandles some on sub-buffers, so the reference
    /// addresses the parent.
    cl::Buffer buffer;
    std::size_t base = 0;
  };

  View view(std::optional<std::size_t> other_than = {}) {
    const std::size_t id = other_than
                               ? (*other_than + 1 + random_.below(parent_count - 1)) % parent_count
                               : random_.below(parent_count);
    cl::Buffer &parent = parents_[id];
    if (random_.one_in(2)) return {id, parent_words, parent, parent};
    const std::size_t first = random_.below(pages_in_parent);
    const std::size_t pages = 1 + random_.below(pages_in_parent - first);
    const cl_buffer_region region{first * byte_count, pages * byte_count};
    const cl::Buffer part = parent.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
    return {id, pages * item_count, part, reference_ ? parent : part,
            reference_ ? region.origin : 0};
  }

  cl_uint *source(std::size_t words) { return sources_.emplace_back(random_.words(words)).data(); }
  cl_uint *target(std::size_t words) { return seen_.emplace_back(words).data(); }
  /// The byte offset of a random place for `words`.
  std::size_t place(const View &in, std::size_t words) {
    return in.base + word * random_.below(in.words - words + 1);
  }

  struct Box {
    Triple origin;
    std::size_t row_pitch, slice_pitch;
  };
  Triple box_size() { return {1 + random_.below(40), 1 + random_.below(6), 1 + random_.below(3)}; }
  /// A random place for a box, within one page.
  Box place_box(std::size_t base) {
    const std::size_t row_pitch = 64 << random_.below(2);
    const std::size_t slice_pitch = 8 * row_pitch;
    return {{random_.below(24), random_.below(3), base / slice_pitch + random_.below(2)},
            row_pitch,
            slice_pitch};
  }

  void run(const std::string &name, const cl::Memory &out, std::size_t out_id, const cl::Memory &in,
           std::size_t in_id) {
    cl::Kernel kernel(program_, name.c_str());
    kernel.setArg(0, out);
    kernel.setArg(1, in);
    kernel.setArg(2, cl_uint(random_.below(1000)));
    // Now and then a shorter range, so that the devices' shares move.
    const std::size_t items = (name == "stride" ? 128 : item_count) - group_size * random_.below(3);
    orderer_.enqueue(in_id, out_id, [&](auto &queue, auto, auto after, auto done) {
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, items, group_size, after, done);
    });
  }

  void launch() {
    const View out = view(), in = view(out.id);
    const std::array names{"blend", "stride", "tally", "scatter", "alone"};
    const char *name = names[random_.below(names.size())];
    for (std::size_t times = random_.one_in(6) ? 6 : 1; times > 0; times--)
      run(name, out.argument, out.id, in.argument, in.id);
  }

  void transfer() {
    const View at = view();
    const std::size_t words = 1 + random_.below(at.words), offset = place(at, words);
    if (random_.one_in(2))
      return orderer_.enqueue(at.id, {}, [&](auto &queue, auto blocking, auto after, auto done) {
        queue.enqueueReadBuffer(at.buffer, blocking, offset, words * word, target(words), after,
                                done);
      });
    orderer_.enqueue({}, at.id, [&](auto &queue, auto blocking, auto after, auto done) {
      queue.enqueueWriteBuffer(at.buffer, blocking, offset, words * word, source(words), after,
                               done);
    });
  }

  void transfer_box() {
    const View at = view();
    const Triple size = box_size();
    const Box box = place_box(at.base), host = place_box(0);
    if (random_.one_in(2))
      return orderer_.enqueue(at.id, {}, [&](auto &queue, auto blocking, auto after, auto done) {
        queue.enqueueReadBufferRect(at.buffer, blocking, box.origin, host.origin, size,
                                    box.row_pitch, box.slice_pitch, host.row_pitch,
                                    host.slice_pitch, target(item_count), after, done);
      });
    orderer_.enqueue({}, at.id, [&](auto &queue, auto blocking, auto after, auto done) {
      queue.enqueueWriteBufferRect(at.buffer, blocking, box.origin, host.origin, size,
                                   box.row_pitch, box.slice_pitch, host.row_pitch, host.slice_pitch,
                                   source(item_count), after, done);
    });
  }

  void copy() {
    const View out = view(), in = view();
    const std::size_t words = 1 + random_.below(item_count);
    std::size_t from = place(in, words), to = place(out, words);
    cl::Buffer first = in.buffer, second = out.buffer;
    if (in.id == out.id) {
      first = second = parents_[in.id];
      from = random_.below(byte_count / 2);
      to = from + words * word + random_.below(byte_count / 2);
    }
    orderer_.enqueue(in.id, out.id, [&](auto &queue, auto, auto after, auto done) {
      queue.enqueueCopyBuffer(first, second, from, to, words * word, after, done);
    });
  }

  void copy_box() {
    const View out = view(), in = view(out.id);
    const Triple size = box_size();
    const Box from = place_box(in.base), to = place_box(out.base);
    orderer_.enqueue(in.id, out.id, [&](auto &queue, auto, auto after, auto done) {
      queue.enqueueCopyBufferRect(in.buffer, out.buffer, from.origin, to.origin, size,
                                  from.row_pitch, from.slice_pitch, to.row_pitch, to.slice_pitch,
                                  after, done);
    });
  }

  void fill() {
    const View at = view();
    const std::size_t words = 1 + random_.below(at.words), offset = place(at, words);
    orderer_.enqueue({}, at.id, [&](auto &queue, auto, auto after, auto done) {
      queue.enqueueFillBuffer(at.buffer, *source(1), offset, words * word, after, done);
    });
  }

  void map() {
    const View at = view();
    const std::size_t words = 1 + random_.below(at.words), offset = place(at, words);
    const std::array<cl_map_flags, 3> kinds{CL_MAP_READ, CL_MAP_WRITE,
                                            CL_MAP_WRITE_INVALIDATE_REGION};
    const cl_map_flags flags = kinds[random_.below(kinds.size())];
    cl_uint *data = nullptr;
    const auto map_it = [&](auto &queue, auto blocking, auto after, auto done) {
      data = static_cast<cl_uint *>(
          queue.enqueueMapBuffer(at.buffer, blocking, flags, offset, words * word, after, done));
    };
    orderer_.enqueue({}, at.id, map_it, true);
    if (flags == CL_MAP_WRITE_INVALIDATE_REGION)
      std::copy_n(source(words), words, data);
    else
      std::copy_n(data, words, target(words));
    if (flags == CL_MAP_WRITE) data[random_.below(words)] += 7;
    orderer_.enqueue({}, at.id, [&](auto &queue, auto, auto after, auto done) {
      queue.enqueueUnmapMemObject(at.buffer, data, after, done);
    });
  }

  void use_image() {
    const View at = view();
    const Triple size{1 + random_.below(image_side), 1 + random_.below(image_side), 1};
    const Triple origin{random_.below(image_side - size[0] + 1),
                        random_.below(image_side - size[1] + 1), 0};
    const std::size_t pixels = size[0] * size[1], offset = place(at, pixels);
    switch (random_.below(7)) {
    case 0: return run("paint", image_, image_id, at.argument, at.id);
    case 1:
      return orderer_.enqueue({}, image_id, [&](auto &queue, auto blocking, auto after, auto done) {
        queue.enqueueWriteImage(image_, blocking, origin, size, 0, 0, source(pixels), after, done);
      });
    case 2:
      return orderer_.enqueue(image_id, {}, [&](auto &queue, auto blocking, auto after, auto done) {
        queue.enqueueReadImage(image_, blocking, origin, size, 0, 0, target(pixels), after, done);
      });
    case 3:
      return orderer_.enqueue(at.id, image_id, [&](auto &queue, auto, auto after, auto done) {
        queue.enqueueCopyBufferToImage(at.buffer, image_, offset, origin, size, after, done);
      });
    case 4:
      return orderer_.enqueue(image_id, at.id, [&](auto &queue, auto, auto after, auto done) {
        queue.enqueueCopyImageToBuffer(image_, at.buffer, origin, size, offset, after, done);
      });
    default: return run("sample", at.argument, at.id, image_, image_id);
    }
  }

  std::deque<Words> sources_, seen_; ///< First, so that they outlive the buffers.
  cl::Program program_;
  Random random_;
  Orderer orderer_;
  bool reference_;
  std::vector<cl::Buffer> parents_;
  cl::Image2D image_;
};

Report play_sequences(const char *options) {
  const char *wanted = std::getenv("SEQUENCE_SEEDS");
  const unsigned seeds = wanted != nullptr ? std::stoul(wanted) : 25;
  return report_on([&] {
    const Bench real(0, reference_device(real_devices())), compound;
    const cl::Program real_program = real.build(sequence_source, options);
    const cl::Program program = compound.build(sequence_source, options);
    for (unsigned seed = 0; seed < seeds; seed++) {
      const auto expected = Player(real, real_program, seed, true).play();
      const auto actual = Player(compound, program, seed, false).play();
      ASSERT_EQ(actual.size(), expected.size());
      for (std::size_t i = 0; i < actual.size(); i++) {
        const auto [own, other] = std::ranges::mismatch(actual[i], expected[i]);
        ASSERT_TRUE(actual[i] == expected[i])
            << "seed " << seed << ", read " << i << ", word " << own - actual[i].begin() << ": "
            << *own << " instead of " << *other;
      }
    }
  });
}

TEST(JobSequences, ShowWhatARealDeviceShows) {
  const ScopedVariable schedule("CLCL_SCHEDULE", "auto"), queues("CLCL_QUEUES", "4");
  // Only a launch that takes a while becomes a job.
  const bool gpu = std::ranges::any_of(real_devices(), [](const cl::Device &device) {
    return device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_GPU;
  });
  EXPECT_GT(play_sequences(gpu ? "-DROUNDS=100000" : "-DROUNDS=1000").at("blend").job_launches, 0U);
}

TEST(PosingSequences, AreSplitOrBecomeJobsByDefault) {
  std::uint64_t splits = 0, jobs = 0;
  // Links and splits are timed by the host's clock, so a busy machine may need longer kernels.
  for (const char *microseconds : {"2000", "8000", "25000"}) {
    const SlowGpus slow(microseconds);
    for (const auto &[name, kernel] : play_sequences("-DROUNDS=0"))
      splits += kernel.split_launches, jobs += kernel.job_launches;
    if (splits != 0 && jobs != 0) break;
  }
  EXPECT_GT(splits, 0U);
  EXPECT_GT(jobs, 0U);
}

TEST(FusedSequences, ShowWhatARealDeviceShows) {
  const ScopedVariable schedule("CLCL_SCHEDULE", "auto"), fuse("CLCL_FUSE", "always");
  const Report report = play_sequences("-DROUNDS=0");
  EXPECT_GT(report.at("blend").fused_launches, 0U);
  EXPECT_EQ(report.at("paint").fused_launches, 0U);
}

TEST(Sequences, ShowWhatARealDeviceShows) {
  const Report report = play_sequences("-DROUNDS=0");
  EXPECT_EQ(report.at("alone").split_launches, 0U);
  // Launches this small are not worth splitting.
  const char *schedule = std::getenv("CLCL_SCHEDULE");
  if (schedule == nullptr || schedule == std::string("auto")) return;
  for (const auto &[name, strategy] : {std::pair{"blend", "slice"},
                                       {"paint", "slice"},
                                       {"stride", "packed"},
                                       {"tally", "combine"},
                                       {"scatter", "diff"},
                                       {"sample", "slice"}}) {
    EXPECT_GT(report.at(name).split_launches, 0U) << name;
    EXPECT_THAT(report.at(name).merges, testing::Contains(strategy)) << name;
  }
}

} // namespace
} // namespace clcl::test
