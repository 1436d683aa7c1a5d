// Eight threads share a context and give it SOAK_COMMANDS commands of every kind.
#include "support/plain_opencl.hpp"

#include "support/drivers.hpp"
#include "support/scratch.hpp"

#include <atomic>
#include <barrier>
#include <fstream>
#include <gmock/gmock.h>
#include <malloc.h>
#include <random>
#include <thread>
#include <unistd.h>

namespace clcl::test {
namespace {

constexpr std::size_t soak_threads = 8;
constexpr std::size_t soak_words = 1024;
constexpr std::size_t soak_bytes = soak_words * sizeof(cl_uint);
constexpr int soak_laps = 10;
/// With fewer, caches are still filling in the last lap.
constexpr std::uint64_t commands_for_flat_memory = 40'000;

const char *const soak_source = R"(
  kernel void add(global uint *data, global const uint *ones, uint amount) {
    data[get_global_id(0)] += amount * ones[get_global_id(0)];
  }
  kernel void total(global uint *sum) { atomic_inc(sum); })";

/// What all threads use.
struct Commons {
  cl::Device device{load_compound_device()};
  cl::Context context{device};
  cl::Program program = built(context, soak_source);
  cl::CommandQueue queue{context, device};
  std::vector<cl_uint> initial = std::vector<cl_uint>(soak_words, 1);
  cl::Buffer ones{context, CL_MEM_COPY_HOST_PTR, soak_bytes, initial.data()};
  cl::Buffer sum{context, CL_MEM_COPY_HOST_PTR, sizeof(cl_uint), initial.data()};
  std::atomic<cl_uint> expected_sum = 1;
  std::atomic<int> callbacks_due = 0;
};

/// One thread's commands, and what they should make of its buffer.
class Soaker {
public:
  Soaker(Commons &commons, unsigned seed) : commons_(commons), random_(seed) {
    renew_queue(), renew_buffer();
  }

  void run(std::uint64_t commands) {
    for (const std::uint64_t end = commands_ + commands; commands_ < end; ++commands_) {
      switch (const cl_uint pick = random_() % 64; pick) {
      case 0: renew_queue(); break;
      case 1: renew_buffer(); break;
      case 2: count_in_common(); break;
      case 3: add_behind_a_user_event(); break;
      case 4: add_through_a_mapping(); break;
      case 5: add_with_a_callback(); break;
      case 6: check(); break;
      default: pick % 4 == 0 ? overwrite() : add(pick % 8 == 1, nullptr, nullptr);
      }
    }
    check();
  }

private:
  void renew_queue() {
    if (queue_() != nullptr) queue_.finish();
    queue_ = cl::CommandQueue(commons_.context, commons_.device,
                              random_() % 2 == 0 ? CL_QUEUE_PROFILING_ENABLE : 0);
    add_ = cl::Kernel(commons_.program, "add");
  }

  void renew_buffer() {
    const cl::Buffer fresh(commons_.context, CL_MEM_READ_WRITE, soak_bytes);
    queue_.enqueueCopyBuffer(data_() != nullptr ? data_ : commons_.ones, fresh, 0, 0, soak_bytes);
    data_ = fresh;
  }

  /// Ranges and values keep changing, so that no cache of plans can stop growing by luck.
  void add(bool to_a_part, const std::vector<cl::Event> *after, cl::Event *event) {
    const std::size_t first = to_a_part ? random_() % 4 * 128 : 0;
    const std::size_t count = (1 + random_() % 32) * 16;
    const cl_buffer_region part{first * sizeof(cl_uint), count * sizeof(cl_uint)};
    const cl::Buffer target =
        to_a_part ? data_.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &part) : data_;
    const cl_uint amount = random_();
    add_.setArg(0, target), add_.setArg(1, commons_.ones), add_.setArg(2, amount);
    queue_.enqueueNDRangeKernel(add_, cl::NullRange, count, 16, after, event);
    for (std::size_t i = first; i < first + count; ++i) expected_[i] += amount;
  }

  void add_behind_a_user_event() {
    cl::UserEvent gate(commons_.context);
    const std::vector<cl::Event> after{gate};
    add(false, &after, nullptr);
    gate.setStatus(CL_COMPLETE);
  }

  void add_with_a_callback() {
    cl::Event event;
    add(false, nullptr, &event);
    ++commons_.callbacks_due;
    event.setCallback(
        CL_COMPLETE, [](cl_event, cl_int, void *due) { --*static_cast<std::atomic<int> *>(due); },
        &commons_.callbacks_due);
  }

  void add_through_a_mapping() {
    auto *words = static_cast<cl_uint *>(
        queue_.enqueueMapBuffer(data_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, soak_bytes));
    const std::size_t i = random_() % soak_words;
    ++words[i], ++expected_[i];
    queue_.enqueueUnmapMemObject(data_, words);
  }

  void overwrite() {
    const std::size_t first = random_() % soak_words, count = 1 + random_() % (soak_words - first);
    const cl_uint value = random_();
    std::fill_n(&expected_[first], count, value);
    const std::size_t offset = first * sizeof value, size = count * sizeof value;
    if (value % 2 == 0)
      queue_.enqueueFillBuffer(data_, value, offset, size);
    else
      queue_.enqueueWriteBuffer(data_, CL_TRUE, offset, size, &expected_[first]);
  }

  void count_in_common() {
    cl::Kernel total(commons_.program, "total");
    total.setArg(0, commons_.sum);
    commons_.queue.enqueueNDRangeKernel(total, cl::NullRange, 64, 16);
    commons_.expected_sum += 64;
  }

  void check() {
    std::vector<cl_uint> found(soak_words);
    cl::Event read;
    queue_.enqueueReadBuffer(data_, CL_FALSE, 0, soak_bytes, found.data(), nullptr, &read);
    read.wait();
    EXPECT_EQ(found, expected_);
  }

  Commons &commons_;
  std::mt19937 random_;
  std::uint64_t commands_ = 0;
  cl::CommandQueue queue_;
  cl::Kernel add_;
  cl::Buffer data_;
  std::vector<cl_uint> expected_ = std::vector<cl_uint>(soak_words, 1);
};

/// In KiB.
struct MemoryUse {
  std::int64_t heap = 0;
  std::int64_t resident = 0;

  static MemoryUse now() {
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    const struct mallinfo2 heap = mallinfo2();
    return {std::int64_t(heap.uordblks + heap.hblkhd) / 1024, pages * sysconf(_SC_PAGESIZE) / 1024};
  }
};

void soak(std::uint64_t commands) {
  Commons commons;
  std::vector<MemoryUse> laps;
  laps.reserve(soak_laps);
  std::barrier lap_end(soak_threads, [&]() noexcept {
    clFinish(commons.queue());
    laps.push_back(MemoryUse::now());
  });
  {
    std::vector<std::jthread> threads;
    for (unsigned seed = 0; seed < soak_threads; ++seed)
      threads.emplace_back([&, seed] {
        Soaker soaker(commons, seed);
        for (int lap = 0; lap < soak_laps; ++lap) {
          soaker.run(commands / soak_threads / soak_laps);
          lap_end.arrive_and_wait();
        }
      });
  }
  cl_uint sum = 0;
  commons.queue.enqueueReadBuffer(commons.sum, CL_TRUE, 0, sizeof sum, &sum);
  EXPECT_EQ(sum, commons.expected_sum);
  while (commons.callbacks_due != 0) std::this_thread::yield();

  for (const MemoryUse &use : laps) std::printf("%ld/%ld ", use.heap, use.resident);
  std::printf("KiB on the heap/resident, after each tenth of %lu commands\n", commands);
  // A sanitizer has a heap of its own, and holds freed memory back.
  if (laps[2].heap < 1024 || commands < commands_for_flat_memory) return;
  // The first laps compile kernels and start threads.
  EXPECT_LT(laps.back().heap - laps[2].heap, 256);
  EXPECT_LT(laps.back().resident - laps[2].resident, 16 << 10);
}

class Soak : public testing::TestWithParam<std::string> {};

TEST_P(Soak, HoldsItsMemoryFlat) {
  const ScopedVariable schedule("CLCL_SCHEDULE", GetParam());
  const char *given = std::getenv("SOAK_COMMANDS");
  const std::uint64_t commands = given != nullptr ? std::stoull(given) : commands_for_flat_memory;
  const ScratchFolder folder;
  const ScopedVariable wanted("CLCL_REPORT", folder.path() / "report.json");
  soak(commands);
  if (GetParam() != "static") return;
  // The report comes when the context has gone, which another thread may be the last to hold.
  std::string report;
  for (int tries = 0; tries < 60'000 && report.find("split_launches") == report.npos; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::getline(std::ifstream(folder.path() / "report.json"), report, '\0');
  }
  EXPECT_THAT(report, testing::ContainsRegex("\"split_launches\": *[1-9]"));
}

INSTANTIATE_TEST_SUITE_P(, Soak, testing::Values("auto", "static"),
                         [](const auto &schedule) { return schedule.param; });

} // namespace
} // namespace clcl::test
