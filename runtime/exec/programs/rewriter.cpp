#include "exec/programs/rewriter.hpp"

#include "exec/system/cache.hpp"
#include "exec/system/process.hpp"
#include "exec/system/text.hpp"
#include "metadata/compact.hpp"
#include "metadata/digest.hpp"
#include "metadata/json.hpp"
#include "metadata/trailer.hpp"

#include <ctime>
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

/// The arguments that make the rewriter see a source as the devices that the program is shown
/// would.
std::vector<std::string> arguments_for(const Members &members) {
  std::vector<DeviceInfo> devices;
  for (std::size_t i = 0; i < members.size(); ++i) devices.push_back(members.device(i).info());
  const Identity identity = members.settings().identity;
  const std::span<const DeviceInfo> shown = shown_members(devices, identity);
  const unsigned version = std::ranges::min(shown, {}, &DeviceInfo::version).version;
  const bool images = std::ranges::all_of(shown, &DeviceInfo::images);
  std::string extensions = "-cl-ext=-all";
  for (const std::string &name : offered_extensions(devices, identity)) extensions += ",+" + name;
  return {extensions, "--device-macro", fmt::format("__OPENCL_VERSION__={}", version),
          "--device-macro", images ? "__IMAGE_SUPPORT__=1" : "__IMAGE_SUPPORT__"};
}

std::string tool_identity(const fs::path &tool) {
  std::error_code ignored;
  return fmt::format("{} {} {}", CLCL_VERSION, file_size(tool, ignored),
                     last_write_time(tool, ignored).time_since_epoch().count());
}

/// Everything that decides the result, except the files that the source includes.
std::string cache_key(const fs::path &tool, const std::vector<std::string> &arguments,
                      std::span<const Unit> units) {
  std::string key = tool_identity(tool);
  const auto add = [&](const std::string &part) {
    key += fmt::format("\n{}:{}", part.size(), part);
  };
  for (const std::string &argument : arguments) add(argument);
  for (const Unit &unit : units) {
    add(std::to_string(unit.headers.size()));
    for (const auto &[name, contents] : unit.headers) add(name), add(contents);
    add(unit.options);
    add(unit.path);
    add(unit.source);
  }
  std::error_code ignored;
  if (key.find("include") != key.npos) add(fs::current_path(ignored));
  return key;
}

std::string fingerprint(const std::string &path) {
  const auto contents = read_file(path);
  return contents ? metadata::digest(*contents) : "absent";
}

/// The contents of `paths` as they are now, except for those in the rewriter's own `folder`.
Json fingerprints(const std::vector<std::string> &paths, const fs::path &folder) {
  Json result = Json::object();
  for (const std::string &path : paths)
    if (!path.starts_with(folder.native())) result[path] = fingerprint(path);
  return result;
}

/// The place of one result in the cache. Entries are CBOR, which unlike JSON holds source text in
/// any encoding.
struct Slot {
  Cache cache;
  std::string key;

  void store(const Json &entry) const {
    std::string bytes;
    Json::to_cbor(entry, bytes);
    cache.store(key, bytes);
  }

  /// The entry, if none of its inputs has changed. Throws if it says that a limit was passed.
  std::optional<Json> load() const try {
    // Even CPU time grows with the machine's load, so a source near that limit gets another try.
    constexpr std::time_t refusal_seconds = std::time_t{24} * 60 * 60;
    Json entry = Json::from_cbor(cache.load(key).value_or(""));
    for (const Json inputs = entry.value("inputs", Json::object());
         const auto &input : inputs.items())
      if (input.value() != fingerprint(input.key())) return std::nullopt;
    if (!entry.contains("limit")) return entry;
    if (std::abs(std::time(nullptr) - entry.at("time").get<std::time_t>()) >= refusal_seconds)
      return std::nullopt;
    throw Error(CL_OUT_OF_RESOURCES, entry.at("limit").get<std::string>());
  } catch (const Json::exception &) {
    return std::nullopt;
  }
};

/// The rewriter's messages and its exit status.
struct ToolRun {
  std::string log;
  int status = 0;
};

[[noreturn]] void report_failure(const ToolRun &run) {
  const auto &[log, status] = run;
  if (log.starts_with("clcl-rewrite: error: invalid option"))
    throw Error(CL_INVALID_BUILD_OPTIONS, log);
  if (WIFEXITED(status) && WEXITSTATUS(status) <= 1 && log.find("error") != log.npos)
    throw Error(CL_BUILD_PROGRAM_FAILURE, log);
  throw Error(CL_COMPILER_NOT_AVAILABLE,
              fmt::format("clcl-rewrite ended with {} {} and no result\n{}",
                          WIFSIGNALED(status) ? "signal" : "status",
                          WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), log));
}

/// Throws if the rewriter cannot start, hangs, or stops at one of its limits. A limit that the
/// source is to blame for is kept in `slot`.
ToolRun run_tool(std::vector<std::string> arguments, const fs::path &input, const fs::path &folder,
                 const Slot &slot) {
  // A working rewriter gives up a second earlier, by itself.
  constexpr std::chrono::seconds patience{30};
  arguments.insert(arguments.end(), {"--limit-file", folder / "limit"});
  ToolRun run;
  try {
    run.status = run_process(arguments, input, folder / "log", patience);
  } catch (const std::system_error &error) {
    if (error.code() == std::errc::timed_out)
      throw Error(CL_OUT_OF_RESOURCES, fmt::format("clcl-rewrite was stopped after {} s without a "
                                                   "result",
                                                   patience.count()));
    throw Error(CL_COMPILER_NOT_AVAILABLE,
                fmt::format("{}; it is needed for source that was not rewritten at build time "
                            "(CLCL_REWRITER can name it)",
                            error.what()));
  }
  run.log = read_file(folder / "log").value_or("");
  const auto limit = read_file(folder / "limit");
  if (!limit || read_file(folder / "out.cl")) return run;
  // The error that names the limit is the last.
  std::vector<std::string> lines = split(run.log, '\n');
  std::erase_if(lines, [](const std::string &line) { return line.find("error: ") == line.npos; });
  const std::string &message = lines.empty() ? run.log : lines.back();
  std::vector<std::string> paths;
  std::size_t start = 0;
  for (std::size_t end = 0; (end = limit->find('\0', start)) != limit->npos; start = end + 1)
    paths.push_back(limit->substr(start, end - start));
  if (limit->substr(start) == "source")
    slot.store({{"limit", message},
                {"time", std::time(nullptr)},
                {"inputs", fingerprints(paths, folder)}});
  throw Error(CL_OUT_OF_RESOURCES, message);
}

/// Writes the units into `folder`, and returns the command that reads them and writes there too.
/// A single unit is also the command's standard input.
std::vector<std::string> prepare_command(const fs::path &tool,
                                         const std::vector<std::string> &flags,
                                         std::span<const Unit> units, const fs::path &folder) {
  const bool links = units.size() > 1;
  const fs::path &path = units[0].path;
  const fs::path input = path.empty() ? "-" : path.is_absolute() ? path : "." / path;
  std::vector<std::string> command{
      tool, links ? "link" : input, "--stdin-name", "<source>",
      "-o", folder / "out.cl",      "--inputs",     folder / "inputs.json"};
  command.insert(command.end(), flags.begin(), flags.end());
  for (std::size_t i = 0; i < units.size(); ++i) {
    const fs::path source = folder / fmt::format("source-{}", i);
    write_file(source, units[i].source);
    if (links) command.insert(command.end(), {source, "--name", fmt::format("<source {}>", i + 1)});
    command.insert(command.end(), {"--options", units[i].options});
    for (const auto &[name, contents] : units[i].headers) {
      // Units share most of their headers.
      const fs::path header = folder / metadata::digest(contents);
      if (!exists(header)) write_file(header, contents);
      command.insert(command.end(), {"--header", name + '=' + header.string()});
    }
  }
  return command;
}

Json make_entry(const fs::path &tool, const std::vector<std::string> &flags,
                std::span<const Unit> units, const Slot &slot) {
  const TemporaryFolder scratch;
  const fs::path &folder = scratch.path();
  const ToolRun run =
      run_tool(prepare_command(tool, flags, units, folder), folder / "source-0", folder, slot);
  const auto text = read_file(folder / "out.cl");
  const Json inputs = Json::parse(read_file(folder / "inputs.json").value_or(""), nullptr, false);
  const auto lists = [&](const char *name) {
    return inputs.contains(name) && inputs[name].is_array() &&
           std::ranges::all_of(inputs[name], &Json::is_string);
  };
  if (run.status != 0 || !text || !lists("read") || !lists("absent")) report_failure(run);

  Json entry{{"text", metadata::digested_text(*text)},
             {"metadata", read_file(folder / "out.json").value_or("")},
             {"log", run.log},
             {"inputs", Json::object()}};
  for (const char *list : {"read", "absent"})
    entry["inputs"].update(fingerprints(inputs.at(list), folder));
  return entry;
}

/// What `read` makes of the rewriter's outputs, which come from the cache if no input has changed.
/// Outputs for which `read` throws are not kept, and new ones are kept as it leaves them.
template <class Read>
auto run_cached(const Members &members, std::vector<std::string> flags, std::span<const Unit> units,
                Read read) {
  const ExitDelay delay;
  const fs::path tool = find_rewriter(members.settings());
  std::ranges::copy(arguments_for(members), std::back_inserter(flags));
  const Slot slot{{members.settings(), Cache::Kind::Rewritten}, cache_key(tool, flags, units)};
  if (auto stored = slot.load()) {
    try {
      return read(*stored);
    } catch (const std::exception &) {
      // An entry that cannot be used is replaced.
    }
  }
  const Time start = now();
  Json entry = make_entry(tool, flags, units, slot);
  members.recorder().add_build_time({start, now()});
  auto result = read(entry);
  slot.store(entry);
  return result;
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
  const auto belongs = [&] {
    return result.metadata.source_digest == metadata::digest(result.text);
  };
  if (!belongs()) result.text = metadata::digested_text(result.text);
  if (!belongs())
    throw Error(CL_INVALID_BINARY, "the kernel metadata does not belong to this source; both must "
                                   "come unchanged from one run of clcl-rewrite");
  return result;
}

/// The fused text and its metadata, or else the refusal, which is as much worth keeping.
Json make_fusion_entry(const fs::path &tool, const std::array<SplitKernel, 2> &kernels,
                       const Slot &slot) {
  const TemporaryFolder scratch;
  const fs::path &folder = scratch.path();
  std::vector<std::string> arguments{tool, "fuse", "--split-inputs", "-o", folder / "out.cl"};
  for (const auto &[source, name] : kernels) {
    const std::string base = folder / std::to_string(arguments.size());
    write_file(base + ".cl", source->rewritten.text);
    write_file(base + ".json", metadata::to_json(source->rewritten.metadata));
    arguments.push_back(fmt::format("{}.cl:{}", base, name));
  }
  const ToolRun run = run_tool(arguments, "/dev/null", folder, slot);
  const std::string &log = run.log;
  if (const std::size_t start = log.find("cannot fuse '"); start != log.npos)
    return {{"refusal", log.substr(start, log.find('\n', start) - start)}};
  const auto text = read_file(folder / "out.cl"), metadata = read_file(folder / "out.json");
  if (run.status != 0 || !text || !metadata) report_failure(run);
  return {{"text", *text}, {"metadata", *metadata}};
}

} // namespace

Rewritten Rewritten::pair(std::string text, std::string_view json) {
  return with_metadata<Rewritten>(std::move(text), json, metadata::from_json);
}

Fused Fused::pair(std::string text, std::string_view json) {
  return with_metadata<Fused>(std::move(text), json, metadata::fusion_from_json);
}

Rewritten rewrite(const Members &members, std::span<const Unit> units) {
  return run_cached(members, {}, units, [](Json &entry) {
    if (entry.contains("compact"))
      return Rewritten{entry.at("text"),
                       metadata::from_compact(entry["compact"].get<std::string>()),
                       entry.at("log")};
    Rewritten result = Rewritten::pair(entry.at("text"), entry.at("metadata").get<std::string>());
    result.log = entry.at("log");
    entry.erase("metadata");
    entry.update({{"text", result.text}, {"compact", metadata::to_compact(result.metadata)}});
    return result;
  });
}

ComputedIncludes find_computed_includes(const Members &members, const Unit &unit) {
  return run_cached(members, {"--computed-includes"}, {&unit, 1}, [](const Json &entry) {
    ComputedIncludes found;
    for (const std::string &line : split(entry.at("text").get<std::string>(), '\n'))
      if (const std::size_t space = line.find(' '); space != line.npos)
        found[line.substr(0, space)].push_back(line.substr(space + 1));
    return found;
  });
}

Fused fuse(const Settings &settings, const std::array<SplitKernel, 2> &kernels) {
  const fs::path tool = find_rewriter(settings);
  std::string key = tool_identity(tool);
  for (const auto &[source, name] : kernels) key += fmt::format("\n{} {}", source->identity, name);
  const Slot slot{{settings, Cache::Kind::Fused}, key};
  Json entry = slot.load().value_or(Json());
  if (entry.is_null()) slot.store(entry = make_fusion_entry(tool, kernels, slot));
  if (entry.contains("refusal")) throw Error(CL_BUILD_PROGRAM_FAILURE, entry.at("refusal"));
  return Fused::pair(entry.at("text"), entry.at("metadata").get<std::string>());
}

} // namespace clcl::exec
