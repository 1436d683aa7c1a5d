#include "exec/rewriter.hpp"

#include "exec/cache.hpp"
#include "exec/process.hpp"
#include "exec/text.hpp"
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

/// The arguments that make the rewriter see the source as all the devices would.
std::vector<std::string> device_arguments(const Engine &engine) {
  unsigned version = 300;
  bool images = true;
  for (std::size_t i = 0; i < engine.size(); ++i) {
    version = std::min(version, engine.device(i).info().version);
    images = images && engine.device(i).info().images;
  }
  std::string extensions = "-cl-ext=-all";
  for (const std::string &name : common_extensions(engine)) extensions += ",+" + name;
  return {extensions, "--device-macro", fmt::format("__OPENCL_VERSION__={}", version),
          "--device-macro", images ? "__IMAGE_SUPPORT__=1" : "__IMAGE_SUPPORT__"};
}

/// Everything that decides the result, except the files that the source includes.
std::string cache_key(const fs::path &tool, const std::vector<std::string> &arguments,
                      const RewriteRequest &request) {
  std::error_code ignored;
  std::string key = fmt::format("{} {} {}", CLCL_VERSION, file_size(tool, ignored),
                                last_write_time(tool, ignored).time_since_epoch().count());
  const auto add = [&](const std::string &part) {
    key += fmt::format("\n{}:{}", part.size(), part);
  };
  for (const std::string &argument : arguments) add(argument);
  for (const auto &[name, contents] : request.headers) add(name), add(contents);
  add(request.path);
  add(request.source);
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
  if (WIFEXITED(status) && WEXITSTATUS(status) <= 1 && log.find("error") != log.npos)
    throw Error(CL_BUILD_PROGRAM_FAILURE, log);
  throw Error(CL_COMPILER_NOT_AVAILABLE,
              fmt::format("clcl-rewrite ended with {} {} and no result\n{}",
                          WIFSIGNALED(status) ? "signal" : "status",
                          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), log));
}

Json run_rewriter(const fs::path &tool, std::vector<std::string> arguments,
                  const RewriteRequest &request) {
  const TemporaryFolder scratch;
  const fs::path &folder = scratch.path();
  write_file(folder / "source", request.source);
  const fs::path input = request.path.empty()         ? "-"
                         : request.path.is_absolute() ? request.path
                                                      : "." / request.path;
  arguments.insert(arguments.begin(), {tool, input, "-o", folder / "out.split.cl", "--inputs",
                                       folder / "inputs.json"});
  for (const auto &[name, contents] : request.headers) {
    const fs::path path = folder / fmt::format("header-{}", arguments.size());
    write_file(path, contents);
    arguments.insert(arguments.end(), {"--header", name + '=' + path.string()});
  }
  int status = 0;
  try {
    status = run_process(arguments, folder / "source", folder / "log");
  } catch (const std::system_error &error) {
    throw Error(CL_COMPILER_NOT_AVAILABLE,
                fmt::format("{}; it is needed for source that was not rewritten at build time "
                            "(CLCL_REWRITER can name it)",
                            error.what()));
  }
  const std::string log = read_file(folder / "log").value_or("");
  const auto text = read_file(folder / "out.split.cl");
  const auto metadata = read_file(folder / "out.split.json");
  const Json inputs = Json::parse(read_file(folder / "inputs.json").value_or(""), nullptr, false);
  if (status != 0 || !text || !metadata || !inputs.is_object()) report_failure(status, log);

  Json entry{{"text", *text}, {"metadata", *metadata}, {"log", log}, {"inputs", Json::object()}};
  for (const char *list : {"read", "absent"})
    for (const std::string &path : inputs.at(list).get<std::vector<std::string>>())
      if (!path.starts_with(folder.native())) entry["inputs"][path] = fingerprint(path);
  return entry;
}

} // namespace

Rewritten Rewritten::pair(std::string text, std::string_view json) {
  Rewritten result{std::move(text)};
  try {
    result.metadata = metadata::from_json(json);
  } catch (const metadata::FormatError &error) {
    throw Error(CL_INVALID_BINARY,
                fmt::format("the kernel metadata is unusable: {}", error.what()));
  }
  if (result.metadata.source_digest != metadata::digest(result.text))
    throw Error(CL_INVALID_BINARY, "the kernel metadata does not belong to this source; both must "
                                   "come unchanged from one run of clcl-rewrite");
  return result;
}

std::vector<std::string> common_extensions(const Engine &engine) {
  std::vector<std::string> common = engine.device(0).info().extensions;
  for (std::size_t i = 1; i < engine.size(); ++i)
    std::erase_if(common, [&](const std::string &name) {
      return !std::ranges::binary_search(engine.device(i).info().extensions, name);
    });
  return common;
}

Rewritten rewrite(const Engine &engine, const RewriteRequest &request) {
  const fs::path tool = find_rewriter(engine.settings());
  std::vector<std::string> arguments = device_arguments(engine);
  if (!request.options.empty()) arguments.push_back("--options=" + request.options);

  const Cache cache(engine.settings().cache, "rewritten");
  const std::string key = cache_key(tool, arguments, request);
  if (auto cached = load(cache, key)) return *std::move(cached);

  const Json entry = run_rewriter(tool, std::move(arguments), request);
  std::string bytes;
  Json::to_cbor(entry, bytes);
  cache.store(key, bytes);
  return from_entry(entry);
}

} // namespace clcl::exec
