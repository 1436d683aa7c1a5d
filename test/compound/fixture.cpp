#include "fixture.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

namespace clcl::test {

const std::string advance_source = R"(
kernel void advance(global uint *data, uint step) {
  data[get_global_id(0)] += step + get_global_id(0);
})";

Words advanced(cl_uint total, cl_uint times) {
  Words words(item_count);
  for (cl_uint i = 0; i < item_count; i++) words[i] = total + times * i;
  return words;
}

cl::Device compound_device() {
  const std::vector<cl::Device> devices = plain_devices();
  if (devices.size() != 1 || devices[0].getInfo<CL_DEVICE_NAME>() != "clcl compound device")
    throw std::runtime_error("the loader shows other devices than the compound one");
  return devices[0];
}

std::vector<cl::Device> real_devices() {
  const char *drivers = std::getenv("CLCL_DRIVERS");
  std::istringstream libraries(drivers != nullptr ? drivers : "");
  std::vector<cl::Device> all;
  for (std::string library; std::getline(libraries, library, ':');) {
    void *handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) continue;
    const auto lookup =
        reinterpret_cast<void *(*)(const char *)>(dlsym(handle, "clGetExtensionFunctionAddress"));
    const auto list =
        reinterpret_cast<decltype(&clGetPlatformIDs)>(lookup("clIcdGetPlatformIDsKHR"));
    cl_platform_id platform = nullptr;
    if (list(1, &platform, nullptr) != CL_SUCCESS) continue;
    std::vector<cl::Device> own;
    cl::Platform(platform).getDevices(CL_DEVICE_TYPE_ALL, &own);
    for (const cl::Device &device : own)
      if (std::ranges::none_of(all, [&](const cl::Device &other) { return other() == device(); }))
        all.push_back(device);
  }
  return all;
}

Report read_report(const std::filesystem::path &file) {
  const auto json = nlohmann::json::parse(std::ifstream(file));
  Report report;
  for (const auto &kernel : json.at("kernels")) {
    const auto &reason = kernel.at("reason"), &variant = kernel.at("variant");
    report[kernel.at("name")] = {kernel.at("launches"),
                                 kernel.at("split_launches"),
                                 kernel.at("verified_launches"),
                                 kernel.at("mismatches"),
                                 kernel.at("fused_launches"),
                                 kernel.at("job_launches"),
                                 kernel.at("bytes_moved"),
                                 kernel.at("groups"),
                                 kernel.at("merges"),
                                 reason.is_null() ? "" : reason,
                                 kernel.at("specialized_launches"),
                                 variant.is_null() ? "" : variant};
  }
  return report;
}

Report report_on(const std::function<void()> &body) {
  static int count = 0;
  const auto file = scratch_folder() / ("report-" + std::to_string(count++) + ".json");
  const ScopedVariable variable("CLCL_REPORT", file);
  body();
  if (!eventually([&] { return exists(file) && file_size(file) != 0; }))
    throw std::runtime_error("there is no report, so a context is still alive");
  return read_report(file);
}

Bench::Bench(cl_command_queue_properties properties, const cl::Device &target)
    : device(target), context(device), queue(context, device, properties) {}

cl::Program Bench::build(const std::string &source, const char *options) const {
  cl::Program program(context, source);
  try {
    program.build(options);
  } catch (const cl::BuildError &) {
    throw std::runtime_error(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device));
  }
  return program;
}

cl::Buffer Bench::buffer(Words contents) const {
  return {context, CL_MEM_COPY_HOST_PTR, contents.size() * sizeof(cl_uint), contents.data()};
}

Words Bench::read(const cl::Buffer &buffer) const {
  Words words(buffer.getInfo<CL_MEM_SIZE>() / sizeof(cl_uint));
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, words.size() * sizeof(cl_uint), words.data());
  return words;
}

cl_int code_of(const std::function<void()> &call) {
  try {
    call();
  } catch (const cl::Error &error) {
    return error.err();
  }
  return CL_SUCCESS;
}

bool eventually(const std::function<bool()> &condition) {
  for (int tries = 0; tries < 30'000 && !condition(); tries++)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return condition();
}

} // namespace clcl::test
