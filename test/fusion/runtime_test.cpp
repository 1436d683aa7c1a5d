// `Fusions` and `FusedKernel`, driven as the job queue drives them.
#include "exec/drivers/selection.hpp"
#include "exec/engine.hpp"
#include "exec/jobs/fusion.hpp"
#include "exec/system/process.hpp"

#include <gmock/gmock.h>

namespace clcl::exec {
namespace {

using testing::Each;
using testing::HasSubstr;

constexpr const char *adders = R"(
  kernel void add(global int *data) { data[get_global_id(0) - get_global_offset(0)] += 1; }
  kernel void mark(global int *data, local int *words) {
    words[get_local_id(0)] = get_global_offset(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0) - get_global_offset(0)] += words[0];
  })";

class FusedPairs : public testing::Test {
protected:
  FusedPairs() { open(); }

  void open(const std::filesystem::path &rewriter = {}) {
    Settings settings;
    settings.cache = cache.path();
    settings.rewriter = rewriter;
    engine = std::make_shared<Engine>(select_devices("0"), settings);
  }

  Rewritten split(const std::string &source, const std::string &options = {}) const {
    const Unit unit{source, options};
    return rewrite(*engine, {&unit, 1});
  }
  std::shared_ptr<Kernel> kernel(const std::string &source, const char *name,
                                 const std::string &options = {}) const {
    return Program::build(engine, split(source, options))->kernel(name);
  }
  std::shared_ptr<FusedKernel> find(Kernel &a, Kernel &b, bool wait = true) const {
    return engine->fusions().find(a, b, engine->device(0), wait);
  }

  /// Every buffer is new, and has a zero for each work-item.
  Launch launch_of(const std::shared_ptr<Kernel> &kernel, std::uint64_t groups, std::uint64_t size,
                   std::uint64_t local_bytes = 64) const {
    Launch launch{kernel, 1, {groups * size, 1, 1}, {{size, 1, 1}}, {7, 0, 0}};
    const std::uint64_t bytes = groups * size * sizeof(int);
    for (const metadata::Parameter &parameter : kernel->metadata().parameters) {
      if (!is_buffer(parameter.kind)) {
        launch.arguments.push_back({.local_size = local_bytes});
        continue;
      }
      launch.arguments.push_back({std::make_shared<Storage>(engine, bytes), {0, bytes}});
      run(Fill(launch.arguments.back().storage, contiguous(0, bytes), std::array<std::byte, 1>{}));
    }
    return launch;
  }

  std::string refusal(const Launch &a, const Launch &b) const {
    const auto fused = find(*a.kernel, *b.kernel);
    if (!fused) return engine->fusions().refusal(*a.kernel, *b.kernel);
    return fused->refusal(BoundLaunch(a), BoundLaunch(b), engine->device(0));
  }

  void run_fused(const Launch &a, const Launch &b, plan::Mix mix) const {
    Device &device = engine->device(0);
    const auto fused = find(*a.kernel, *b.kernel);
    ASSERT_TRUE(fused) << refusal(a, b);
    Lock lock(engine->mutex());
    const BoundLaunch first(a), second(b);
    const auto place = [&](const BoundLaunch &launch) ENGINE_LOCKED {
      std::vector<DeviceBuffer> buffers = launch.allocate(lock, device, {});
      for (Storage *storage : launch.storages()) {
        storage->supply(lock, device.lane(), Range{0, storage->size()});
        storage->written(storage->memory(device), Range{0, storage->size()});
      }
      return buffers;
    };
    const std::vector<DeviceBuffer> own = place(first), other = place(second);
    lock.unlock();
    Fence(fused->enqueue(device.lane(), first, own, second, other, mix, {})).wait();
  }

  static std::vector<int> result_of(const Launch &launch) {
    Storage &storage = *launch.arguments[0].storage;
    run(Loan(launch.arguments[0].storage, Range{0, storage.size()}, Loan::Kind::Read));
    const auto *words = reinterpret_cast<const int *>(host_address(storage));
    return {words, words + storage.size() / sizeof(int)};
  }

  TemporaryFolder cache;
  std::shared_ptr<Engine> engine;
};

TEST_F(FusedPairs, RunEachGroupOnceWhateverTheMixAndTheLengths) {
  const auto add = kernel(adders, "add"), mark = kernel(adders, "mark");
  for (const plan::Mix mix : {plan::Mix{1, 2}, {1, 8}, {6, 7}})
    for (const auto &[adds, marks] : {std::pair(3, 5), {20001, 1}, {1, 300}}) {
      const Launch a = launch_of(add, adds, 4), b = launch_of(mark, marks, 8);
      run_fused(a, b, mix);
      EXPECT_THAT(result_of(a), Each(1));
      EXPECT_THAT(result_of(b), Each(7));
    }
}

TEST_F(FusedPairs, AreMadeInTheBackgroundAndOutliveTheirPrograms) {
  EXPECT_FALSE(find(*kernel(adders, "add"), *kernel(adders, "add"), false));
  const auto add = kernel(adders, "add");
  for (int tries = 0; tries < 6000 && !find(*add, *add, false); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_TRUE(find(*add, *add, false));
  EXPECT_EQ(engine->fusions().refusal(*add, *add), "");
}

TEST_F(FusedPairs, DoNotKeepTheEngineAlive) {
  find(*kernel(adders, "add"), *kernel(adders, "mark"), false);
  const std::weak_ptr<Engine> watched = std::exchange(engine, nullptr);
  EXPECT_TRUE(watched.expired());
}

TEST_F(FusedPairs, FromBuildTimeServeBothOrdersWithoutARewriter) {
  Rewritten source = split(adders);
  const auto known = Program::build(engine, source)->source();
  source.fused = {fuse(engine->settings(), {{{known, "add"}, {known, "mark"}}})};
  open("/nonexistent/clcl-rewrite");
  const auto program = Program::build(engine, source);
  const Launch a = launch_of(program->kernel("mark"), 9, 8);
  const Launch b = launch_of(program->kernel("add"), 4, 4);
  run_fused(a, b, {1, 3});
  run_fused(b, a, {1, 3});
  EXPECT_THAT(result_of(a), Each(14));
  EXPECT_THAT(result_of(b), Each(2));
  EXPECT_THAT(refusal(b, b), HasSubstr("CLCL_REWRITER"));
}

TEST_F(FusedPairs, AreRefusedWithTheReason) {
  const Launch add = launch_of(kernel(adders, "add"), 2, 8);
  const auto mark = kernel(adders, "mark");
  EXPECT_EQ(refusal(add, launch_of(mark, 2, 8)), "");
  EXPECT_THAT(refusal(add, launch_of(mark, 2, 4)), HasSubstr("'mark' has a barrier"));
  EXPECT_THAT(refusal(add, launch_of(kernel(adders, "add", "-cl-mad-enable"), 2, 8)),
              HasSubstr("only the second is built with -cl-mad-enable"));

  cl_device_id id = engine->device(0).info().id;
  const Launch greedy =
      launch_of(mark, 2, 8, device_info<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE) / 2 + 4);
  EXPECT_THAT(refusal(greedy, greedy), HasSubstr("bytes of local memory"));

  std::string tables = "kernel void k(global int *out";
  for (cl_uint i = 0; i <= device_info<cl_uint>(id, CL_DEVICE_MAX_CONSTANT_ARGS) / 2; ++i)
    tables += ", constant int *table" + std::to_string(i);
  const Launch looks_up = launch_of(kernel(tables + ") {}", "k"), 2, 8);
  EXPECT_THAT(refusal(looks_up, looks_up), HasSubstr("constant arguments"));

  const auto waits = kernel("kernel void k(volatile global int *flag) { while (!*flag); }", "k");
  EXPECT_THAT(refusal(add, launch_of(waits, 2, 8)), HasSubstr("may wait for each other"));
}

} // namespace
} // namespace clcl::exec
