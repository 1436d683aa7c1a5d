#include "exec/programs/rewriter.hpp"

#include "exec/programs/joining.hpp"
#include "exec/system/cache.hpp"
#include "exec/system/process.hpp"
#include "exec/system/text.hpp"
#include "metadata/digest.hpp"
#include "metadata/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>
#include <unistd.h>

namespace clcl::exec {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

fs::path find_rewriter(const Settings &settings) {
  if (!settings.rewriter.empty()) return settings.rewriter;
  const fs::path here = module_folder();
  std::vector<fs::path> folders{here, here / "../bin", here / "../../bin"};
  if (const char *path = std::getenv("PATH"))
    for (const std::string &folder : split(path, ':')) folders.emplace_back(folder);
  for (const fs::path &folder : folders)
    if (access((folder / "clcl-rewrite").c_str(), X_OK) == 0) return folder / "clcl-rewrite";
  return "clcl-rewrite";
}

/// The arguments that make the rewriter see the unit as all the devices would.
std::vector<std::string> arguments_for(const Engine &engine, const Unit &unit) {
  std::vector<DeviceInfo> devices;
  for (std::size_t i = 0; i < engine.size(); ++i) devices.push_back(engine.device(i).info());
  const unsigned version = std::ranges::min(devices, {}, &DeviceInfo::version).version;
  const bool images = std::ranges::all_of(devices, &DeviceInfo::images);
  std::string extensions = "-cl-ext=-all";
  for (const std::string &name : common_extensions(devices)) extensions += ",+" + name;
  return {extensions,
          "--device-macro",
          fmt::format("__OPENCL_VERSION__={}", version),
          "--device-macro",
          images ? "__IMAGE_SUPPORT__=1" : "__IMAGE_SUPPORT__",
          "--options",
          unit.options};
}

std::string tool_identity(const fs::path &tool) {
  std::error_code ignored;
  return fmt::format("{} {} {}", CLCL_VERSION, file_size(tool, ignored),
                     last_write_time(tool, ignored).time_since_epoch().count());
}

/// Everything that decides the result, except the files that the source includes.
std::string cache_key(const fs::path &tool, const std::vector<std::string> &arguments,
                      const Unit &unit) {
  std::string key = tool_identity(tool);
  const auto add = [&](const std::string &part) {
    key += fmt::format("\n{}:{}", part.size(), part);
  };
  for (const std::string &argument : arguments) add(argument);
  for (const auto &[name, contents] : unit.headers) add(name), add(contents);
  add(unit.path);
  add(unit.source);
  std::error_code ignored;
  if (key.find("include") != key.npos) add(fs::current_path(ignored));
  return key;
}

std::string fingerprint(const std::string &path) {
  const auto contents = read_file(path);
  return contents ? metadata::digest(*contents) : "absent";
}

Rewritten from_entry(const Json &entry) {
  Rewritten result = Rewritten::pair(entry.at("text"), entry.at("metadata").get<std::string>());
  result.log = entry.at("log");
  return result;
}

/// Entries are CBOR, which unlike JSON holds source text in any encoding.
std::optional<Rewritten> load(const Cache &cache, const std::string &key) {
  const auto stored = cache.load(key);
  if (!stored) return std::nullopt;
  try {
    const Json entry = Json::from_cbor(*stored);
    for (const auto &input : entry.at("inputs").items())
      if (input.value() != fingerprint(input.key())) return std::nullopt;
    return from_entry(entry);
  } catch (const std::exception &) {
    return std::nullopt;
  }
}

[[noreturn]] void report_failure(int status, const std::string &log) {
  if (log.starts_with("clcl-rewrite: error: invalid option"))
    throw Error(CL_INVALID_BUILD_OPTIONS, log);
  for (const std::string &line : split(log, '\n'))
    if (line.find("past the rewriter's limit") != line.npos) throw Error(CL_OUT_OF_RESOURCES, line);
  if (WIFEXITED(status) && WEXITSTATUS(status) <= 1 && log.find("error") != log.npos)
    throw Error(CL_BUILD_PROGRAM_FAILURE, log);
  throw Error(CL_COMPILER_NOT_AVAILABLE,
              fmt::format("clcl-rewrite ended with {} {} and no result\n{}",
                          WIFSIGNALED(status) ? "signal" : "status",
                          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), log));
}

int run_tool(const std::vector<std::string> &arguments, const fs::path &input,
             const fs::path &log) {
  try {
    return run_process(arguments, input, log);
  } catch (const std::system_error &error) {
    throw Error(CL_COMPILER_NOT_AVAILABLE,
                fmt::format("{}; it is needed for source that was not rewritten at build time "
                            "(CLCL_REWRITER can name it)",
                            error.what()));
  }
}

/// Runs the rewriter with its output in `folder`, and returns that text and the log.
std::pair<std::string, std::string> run_rewriter(const fs::path &tool,
                                                 std::vector<std::string> arguments,
                                                 const Unit &unit, const fs::path &folder) {
  write_file(folder / "source", unit.source);
  const fs::path input = unit.path.empty()         ? "-"
                         : unit.path.is_absolute() ? unit.path
                                                   : "." / unit.path;
  arguments.insert(arguments.begin(),
                   {tool, input, "--stdin-name", "<source>", "-o", folder / "out.split.cl",
                    "--inputs", folder / "inputs.json"});
  for (const auto &[name, contents] : unit.headers) {
    const fs::path path = folder / fmt::format("header-{}", arguments.size());
    write_file(path, contents);
    arguments.insert(arguments.end(), {"--header", name + '=' + path.string()});
  }
  const int status = run_tool(arguments, folder / "source", folder / "log");
  const std::string log = read_file(folder / "log").value_or("");
  const auto text = read_file(folder / "out.split.cl");
  if (status != 0 || !text) report_failure(status, log);
  return {*text, log};
}

Json make_entry(const fs::path &tool, const std::vector<std::string> &arguments, const Unit &unit) {
  const TemporaryFolder scratch;
  const fs::path &folder = scratch.path();
  const auto [text, log] = run_rewriter(tool, arguments, unit, folder);
  const auto metadata = read_file(folder / "out.split.json");
  const Json inputs = Json::parse(read_file(folder / "inputs.json").value_or(""), nullptr, false);
  const auto lists = [&](const char *name) {
    return inputs.contains(name) && inputs[name].is_array() &&
           std::ranges::all_of(inputs[name], &Json::is_string);
  };
  if (!metadata || !lists("read") || !lists("absent")) report_failure(0, log);

  Json entry{{"text", text}, {"metadata", *metadata}, {"log", log}, {"inputs", Json::object()}};
  for (const char *list : {"read", "absent"})
    for (const std::string &path : inputs.at(list).get<std::vector<std::string>>())
      if (!path.starts_with(folder.native())) entry["inputs"][path] = fingerprint(path);
  return entry;
}

/// Each unit is preprocessed by itself, so that its macros stay its own.
Unit joined(const fs::path &tool, const Engine &engine, std::span<const Unit> units) {
  Unit all;
  std::vector<std::string> sources;
  for (const Unit &unit : units) {
    std::vector<std::string> language = split(unit.options, ' ');
    std::erase_if(language, [](const std::string &word) { return !word.starts_with("-cl-"); });
    if (&unit != units.data() && join(language, " ") != all.options)
      throw Error(CL_BUILD_PROGRAM_FAILURE, "its parts were compiled with different -cl options");
    all.options = join(language, " ");
    std::vector<std::string> arguments = arguments_for(engine, unit);
    arguments.emplace_back("-E");
    sources.push_back(run_rewriter(tool, arguments, unit, TemporaryFolder().path()).first);
  }
  all.source = join_sources(sources);
  return all;
}

template <class Source, class Parse>
Source with_metadata(std::string text, std::string_view json, Parse parse) {
  Source result{std::move(text)};
  try {
    result.metadata = parse(json);
  } catch (const metadata::FormatError &error) {
    throw Error(CL_INVALID_BINARY,
                fmt::format("the kernel metadata is unusable: {}", error.what()));
  }
  if (result.metadata.source_digest != metadata::digest(result.text))
    throw Error(CL_INVALID_BINARY, "the kernel metadata does not belong to this source; both must "
                                   "come unchanged from one run of clcl-rewrite");
  return result;
}

/// The fused text and its metadata, or else the refusal, which is as much worth keeping.
Json make_fusion_entry(const fs::path &tool, const std::array<SplitKernel, 2> &kernels) {
  const TemporaryFolder scratch;
  const fs::path &folder = scratch.path();
  std::vector<std::string> arguments{tool, "fuse", "--split-inputs", "-o", folder / "out.cl"};
  for (const auto &[source, name] : kernels) {
    const std::string base = folder / std::to_string(arguments.size());
    write_file(base + ".cl", source->rewritten.text);
    write_file(base + ".json", metadata::to_json(source->rewritten.metadata));
    arguments.push_back(fmt::format("{}.cl:{}", base, name));
  }
  const int status = run_tool(arguments, "/dev/null", folder / "log");
  const std::string log = read_file(folder / "log").value_or("");
  if (const std::size_t start = log.find("cannot fuse '"); start != log.npos)
    return {{"refusal", log.substr(start, log.find('\n', start) - start)}};
  const auto text = read_file(folder / "out.cl"), metadata = read_file(folder / "out.json");
  if (status != 0 || !text || !metadata) report_failure(status, log);
  return {{"text", *text}, {"metadata", *metadata}};
}

void store(const Cache &cache, const std::string &key, const Json &entry) {
  std::string bytes;
  Json::to_cbor(entry, bytes);
  cache.store(key, bytes);
}

} // namespace

Rewritten Rewritten::pair(std::string text, std::string_view json) {
  return with_metadata<Rewritten>(std::move(text), json, metadata::from_json);
}

Fused Fused::pair(std::string text, std::string_view json) {
  return with_metadata<Fused>(std::move(text), json, metadata::fusion_from_json);
}

Rewritten rewrite(const Engine &engine, std::span<const Unit> units) {
  const ExitDelay delay;
  const fs::path tool = find_rewriter(engine.settings());
  const Unit unit = units.size() == 1 ? units[0] : joined(tool, engine, units);
  const std::vector<std::string> arguments = arguments_for(engine, unit);
  const Cache cache(engine.settings(), Cache::Kind::Rewritten);
  const std::string key = cache_key(tool, arguments, unit);
  if (auto cached = load(cache, key)) return *std::move(cached);

  const Json entry = make_entry(tool, arguments, unit);
  Rewritten result = from_entry(entry);
  store(cache, key, entry);
  return result;
}

Fused fuse(const Settings &settings, const std::array<SplitKernel, 2> &kernels) {
  const fs::path tool = find_rewriter(settings);
  const Cache cache(settings, Cache::Kind::Fused);
  std::string key = tool_identity(tool);
  for (const auto &[source, name] : kernels) key += fmt::format("\n{} {}", source->identity, name);
  Json entry = Json::from_cbor(cache.load(key).value_or(""), true, false);
  if (!entry.is_object()) store(cache, key, entry = make_fusion_entry(tool, kernels));
  if (entry.contains("refusal")) throw Error(CL_BUILD_PROGRAM_FAILURE, entry.at("refusal"));
  return Fused::pair(entry.at("text"), entry.at("metadata").get<std::string>());
}

} // namespace clcl::exec
