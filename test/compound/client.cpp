// Small programs for the tests of the command line. Each fails if its result is wrong.
#include "fixture.hpp"

#include <iostream>
#include <thread>

namespace clcl::test {
namespace {

void insist(bool condition) {
  if (!condition) throw std::runtime_error("a result is wrong");
}

/// Lists the devices, and has each platform's devices take turns on one buffer.
void use_every_device() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform &platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    Bench bench(0, devices.at(0));
    bench.context = cl::Context(devices);
    // All devices but one build at their first launch, when the header has changed.
    const ScratchFolder folder;
    const std::string header = folder.write("advance.h", advance_source);
    const cl::Program program = bench.build("#include \"" + header + '"');
    folder.write("advance.h", "kernel void advance(global uint *data, uint step) {}");
    const cl::Buffer data = bench.buffer();
    std::vector<cl::Event> after;
    for (const cl::Device &device : devices) {
      std::cout << "device " << device.getInfo<CL_DEVICE_NAME>() << " of type "
                << device.getInfo<CL_DEVICE_TYPE>() << '\n';
      bench.queue = cl::CommandQueue(bench.context, device);
      after = {bench.launch(program, "advance", after, data, 1U)};
    }
    insist(bench.read(data) == advanced(devices.size(), devices.size()));
  }
}

/// Says whom the device passes for, and gives two of its limits.
void introduce() {
  const cl::Device device = plain_devices().at(0);
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  std::cout << platform.getInfo<CL_PLATFORM_NAME>() << '|' << platform.getInfo<CL_PLATFORM_VENDOR>()
            << '|' << device.getInfo<CL_DEVICE_NAME>() << '|' << device.getInfo<CL_DEVICE_VENDOR>()
            << '|' << device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>() << '|'
            << device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
}

/// Under the identity `clcl`, all that the device offers holds on every member.
void keep_to_members() {
  const cl::Device device = compound_device();
  const std::string version = device.getInfo<CL_DRIVER_VERSION>();
  insist(
      version.size() < 32 &&
      testing::Value(version, testing::MatchesRegex("[0-9]+\\.[0-9]+\\.[0-9]+ clcl [0-9a-f]{16}")));
  for (const cl::Device &member : real_devices()) {
    insist(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>() <=
           member.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>());
    insist(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>() <=
           member.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
    std::istringstream extensions(device.getInfo<CL_DEVICE_EXTENSIONS>());
    for (std::string name; extensions >> name;)
      insist(member.getInfo<CL_DEVICE_EXTENSIONS>().find(name) != std::string::npos);
  }
}

void list_features() {
  for (const cl::Device &device : plain_devices()) std::cout << later_features(device) << '\n';
}

/// Groups of the second half read what the first half writes.
void race() {
  const Bench bench;
  const cl::Buffer data = bench.buffer();
  const cl::Program program = bench.build(R"(
    kernel void race(global uint *chain) {
      const uint i = get_global_id(0);
      chain[i] = i < 512 ? 7 : chain[i - 512];
    })");
  bench.launch(program, "race", {}, data).wait();
}

void print() {
  const Bench bench;
  const cl::Program program = bench.build(R"(
    kernel void say(uint k) {
      if (get_global_id(0) % 1000 == 0) printf("item %u\n", (uint)get_global_id(0) + k);
    })");
  bench.launch(program, "say", {}, 1U);
  bench.queue.finish();
}

/// Leaves launches waiting, and one that can never run.
void leave_work_pending() {
  static const auto &bench = *new Bench;
  const cl::Program program = bench.build(advance_source);
  const cl::Buffer data = bench.buffer();
  for (cl_uint i = 0; i < 50; i++) bench.launch(program, "advance", {}, data, i);
  bench.launch(program, "advance", {cl::UserEvent(bench.context)}, data, 0U);
}

/// Constructed before any driver is loaded, and so destroyed after the drivers' own statics.
struct Lingering {
  ~Lingering() {
    if (bench) std::cout << (bench->read(data) == advanced(2) ? "right\n" : "wrong\n");
  }
  std::optional<Bench> bench;
  cl::Program program;
  cl::Buffer data;
} lingering;

void linger() {
  const Bench &bench = lingering.bench.emplace();
  lingering.program = bench.build(advance_source);
  lingering.data = bench.buffer();
  bench.launch(lingering.program, "advance", {}, lingering.data, 2U);
}

void exit_from_a_thread() {
  std::thread([] { leave_work_pending(), std::exit(0); }).join();
}

} // namespace

int run_client(const std::string &name) {
  const std::map<std::string, void (*)()> clients{{"devices", use_every_device},
                                                  {"features", list_features},
                                                  {"introduce", introduce},
                                                  {"members", keep_to_members},
                                                  {"race", race},
                                                  {"print", print},
                                                  {"pending", leave_work_pending},
                                                  {"linger", linger},
                                                  {"thread", exit_from_a_thread}};
  clients.at(name)();
  return 0;
}

} // namespace clcl::test
