#include "exec/programs/recipe.hpp"

#include "exec/system/cache.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <shared_mutex>

namespace clcl::exec {
namespace {

/// Why source that was resolved under `macros` would not be right on `device`, if it would not.
std::optional<std::string> mismatch(std::span<const metadata::DeviceMacro> macros,
                                    const DeviceInfo &device) {
  if (device_info<cl_uint>(device.id, CL_DEVICE_ADDRESS_BITS) != 64 ||
      device_info<cl_bool>(device.id, CL_DEVICE_ENDIAN_LITTLE) == 0)
    return "the kernels were analysed for 64-bit little-endian devices";
  for (const auto &[name, value] : macros) {
    if (!value) continue;
    bool holds = true;
    if (name == "__IMAGE_SUPPORT__")
      holds = device.images;
    else if (name == "__OPENCL_VERSION__")
      holds = parse_number(*value).value_or(0) <= device.version;
    else if (name.starts_with("cl_") || (name.starts_with("__opencl_c_") && device.version >= 300))
      holds = std::ranges::binary_search(device.extensions, name);
    if (!holds)
      return fmt::format("the source was rewritten with {} defined as {}, which {} does not offer",
                         name, *value, device.name);
  }
  return std::nullopt;
}

Owned<cl_program> program_from(const Device &device, const std::string &text) {
  const char *start = text.c_str();
  const std::size_t length = text.size();
  return create("creating a program", device.cl().clCreateProgramWithSource, device.context(), 1,
                &start, &length);
}

Owned<cl_program> program_from(const Device &device, const Unit &unit) {
  return unit.spirv ? create_from_spirv(device.info(), device.context(), unit.source, *unit.spirv)
                    : program_from(device, unit.source);
}

/// PoCL aborts when two threads run kernels that were built alike, so no two devices' builds are.
std::string distinct(const std::string &options, const Device &device) {
  return fmt::format("{} -D__CLCL_MEMBER_{}", options, device.index());
}

Build outcome(const Device &device, Owned<cl_program> program, cl_int status) {
  std::string log;
  if (program)
    log = query<std::string>(device.cl().clGetProgramBuildInfo, program.get(), device.info().id,
                             CL_PROGRAM_BUILD_LOG);
  if (status != CL_SUCCESS) program.reset();
  if (status != CL_SUCCESS && log.empty()) log = "the build failed with " + error_name(status);
  return {std::move(program), status, std::move(log)};
}

/// Calls the driver's compiler. Copies of NVIDIA's driver, which make one GPU two members, share a
/// compiler that corrupts the heap when they both use it.
template <class Call> auto use_compiler(const Device &device, Call call) {
  if (!device.info().is_nvidia()) return call();
  static const cl_platform_id first_copy = device.info().platform;
  static std::shared_mutex compiler;
  if (device.info().platform == first_copy) {
    const std::shared_lock together(compiler);
    return call();
  }
  const std::unique_lock alone(compiler);
  return call();
}

Build build_program(const Device &device, Owned<cl_program> program, const std::string &options) {
  const cl_int status = use_compiler(device, [&] {
    return device.cl().clBuildProgram(program.get(), 1, &device.info().id,
                                      distinct(options, device).c_str(), nullptr, nullptr);
  });
  return outcome(device, std::move(program), status);
}

/// In its 1.x modes, PoCL 5 lacks `wait_group_events` and aborts the process at the first launch.
/// Its default mode means the same for source that is valid 1.x and builds.
Build build_from_source(const Device &device, const std::string &text, const std::string &options) {
  std::vector<std::string> words = split(options, ' ');
  if (device.info().is_pocl() && std::erase_if(words, [](const std::string &word) {
                                   return word.starts_with("-cl-std=CL1.");
                                 }) != 0)
    if (Build build = build_program(device, program_from(device, text), join(words, " "));
        build.program)
      return build;
  return build_program(device, program_from(device, text), options);
}

std::string driver_identity(const DeviceInfo &info) {
  return fmt::format("{}\n{}\n{}", info.platform_name, info.name, info.driver_version);
}

bool caches_binaries(const DeviceInfo &info) {
  if (!info.is_pocl()) return info.type == CL_DEVICE_TYPE_GPU;
  // Without its own cache, PoCL deletes files that all programs from one binary share.
  return !info.remote && !environment("POCL_KERNEL_CACHE").starts_with('0');
}

/// All that decides which binary the device makes of a text.
std::string binary_key(const Device &device, const std::string &text, std::string options) {
  const DeviceInfo &info = device.info();
  if (info.is_pocl())
    options = join(
        {distinct(options, device), environment("POCL_EXTRA_BUILD_FLAGS"),
         environment("POCL_WORK_GROUP_METHOD"),
         query<std::string>(device.cl().clGetPlatformInfo, info.platform, CL_PLATFORM_VERSION)},
        "\n");
  return fmt::format("{}\n{}\n{}", driver_identity(info), options, text);
}

void store_binary(const Cache &cache, const std::string &key, cl_program program) {
  const auto ask = driver(program).clGetProgramInfo;
  std::string binary(query<std::size_t>(ask, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char *target = binary.data();
  if (!binary.empty() &&
      ask(program, CL_PROGRAM_BINARIES, sizeof target, &target, nullptr) == CL_SUCCESS)
    cache.store(key, binary);
}

/// Rewritten source includes no files, so its binary can be reused, which skips the driver's front
/// end. A binary that the driver refuses is replaced.
Build build_through_cache(const Device &device, const Cache &cache, const std::string &text,
                          const std::string &options) {
  const DeviceInfo &info = device.info();
  const std::string key = binary_key(device, text, options);
  if (const auto binary = cache.load(key)) {
    const std::size_t size = binary->size();
    const auto *bytes = reinterpret_cast<const unsigned char *>(binary->data());
    Owned<cl_program> program(device.cl().clCreateProgramWithBinary(
        device.context(), 1, &info.id, &size, &bytes, nullptr, nullptr));
    if (program)
      if (Build build = build_program(device, std::move(program), options); build.program)
        return build;
  }
  Build build = build_from_source(device, text, options);
  if (!build.program || !cache.exists()) return build;
  // To give a binary, PoCL compiles every kernel for any group size.
  if (info.is_pocl())
    build.store_binary = std::bind_front(store_binary, cache, key, build.program.get());
  else
    store_binary(cache, key, build.program.get());
  return build;
}

Build compile(Device &device, const Unit &unit) {
  const ExitDelay delay;
  std::vector<Owned<cl_program>> owners;
  std::vector<cl_program> headers;
  std::vector<const char *> names;
  for (const auto &[name, contents] : unit.headers) {
    headers.push_back(owners.emplace_back(program_from(device, contents)).get());
    names.push_back(name.c_str());
  }
  Owned<cl_program> program = program_from(device, unit);
  const cl_int status = use_compiler(device, [&] {
    return device.cl().clCompileProgram(
        program.get(), 1, &device.info().id,
        distinct(unit.options + " -cl-kernel-arg-info", device).c_str(), headers.size(),
        headers.empty() ? nullptr : headers.data(), names.empty() ? nullptr : names.data(), nullptr,
        nullptr);
  });
  return outcome(device, std::move(program), status);
}

Build link_units(Device &device, std::span<const Unit> units, const char *options) {
  const ExitDelay delay;
  std::vector<Build> objects;
  std::vector<cl_program> inputs;
  for (const Unit &unit : units) {
    objects.push_back(compile(device, unit));
    if (!objects.back().program) return std::move(objects.back());
    inputs.push_back(objects.back().program.get());
  }
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(use_compiler(device, [&] {
    return device.cl().clLinkProgram(device.context(), 1, &device.info().id, options, inputs.size(),
                                     inputs.data(), nullptr, nullptr, &status);
  }));
  return outcome(device, std::move(program), status);
}

} // namespace

Recipe rewritten_recipe(const Rewritten &source, std::string_view options,
                        const Settings &settings) {
  // The rewriter has given the warnings; a driver's would be about generated code.
  const std::string all =
      fmt::format("-w {} {}", join(source.metadata.build_options, " "), options);
  return [macros = source.metadata.device_macros, text = source.text, all,
          binaries = Cache(settings, Cache::Kind::Binaries)](Device &device) {
    if (auto problem = mismatch(macros, device.info()))
      return Build{nullptr, CL_BUILD_PROGRAM_FAILURE, *std::move(problem)};
    return caches_binaries(device.info()) ? build_through_cache(device, binaries, text, all)
                                          : build_from_source(device, text, all);
  };
}

std::string check_unit(const Members &members, const Unit &unit, const Unit &fixed) {
  Device &device = members.primary();
  std::string key = fmt::format("object\n{}\n{}\n{}\n{}", driver_identity(device.info()),
                                fixed.options, fixed.source.size(), fixed.source);
  for (const auto &[name, contents] : fixed.headers)
    key += fmt::format("\n{}\n{}\n{}", name, contents.size(), contents);
  const Cache cache(members.settings(), Cache::Kind::Binaries);
  if (auto log = cache.load(key)) return *std::move(log);
  const Build build = compile(device, unit);
  if (!build.program) throw Error(build.status, build.log);
  cache.store(key, build.log);
  return build.log;
}

cl_int judge_link_options(Device &device, const std::string &options) {
  const Unit unit{"kernel void idle(void) {}"};
  const cl_int status = link_units(device, {&unit, 1}, options.c_str()).status;
  // NVIDIA's driver fails the link for an option that it does not know.
  const bool refused = status == CL_INVALID_LINKER_OPTIONS || status == CL_LINK_PROGRAM_FAILURE;
  return refused ? status : CL_SUCCESS;
}

Recipe link_recipe(std::vector<Unit> units) {
  return [units = std::move(units)](Device &device) { return link_units(device, units, nullptr); };
}

Recipe unit_recipe(const Unit &unit) {
  if (!unit.headers.empty()) return link_recipe({unit});
  return [unit](Device &device) {
    return build_program(device, program_from(device, unit), unit.options + " -cl-kernel-arg-info");
  };
}

} // namespace clcl::exec
