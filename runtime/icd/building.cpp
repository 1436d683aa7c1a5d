#include "icd/building.hpp"

#include "exec/programs/split_source.hpp"
#include "exec/system/text.hpp"

#include <set>

namespace clcl::icd {
namespace {

std::string first_error(const std::string &log) {
  const std::vector<std::string> lines = exec::split(log, '\n');
  const auto found = std::ranges::find_if(
      lines, [](const std::string &line) { return line.find("error") != line.npos; });
  return found != lines.end() ? *found : lines.empty() ? "no reason was given" : lines[0];
}

/// Without `-cl-std` the language is OpenCL C 1.2, but PoCL compiles for its newest version, and
/// programs that were developed on it rely on that.
exec::Rewritten rewrite_leniently(const Context &context, std::vector<exec::Unit> units) {
  const exec::Engine &engine = *context.engine;
  try {
    return exec::rewrite(engine, units);
  } catch (const exec::Error &error) {
    const auto names_version = [](const exec::Unit &unit) {
      return unit.options.find("-cl-std=") != std::string::npos;
    };
    if (error.code() != CL_BUILD_PROGRAM_FAILURE || std::ranges::any_of(units, names_version))
      throw;
    if (std::ranges::min(context.device().shown(), {}, &exec::DeviceInfo::version).version < 300)
      throw;
    for (exec::Unit &unit : units) unit.options += " -cl-std=CL3.0";
    try {
      return exec::rewrite(engine, units);
    } catch (const exec::Error &) {
      throw error;
    }
  }
}

/// Lines that undefine the feature macros which the units mention and the compound device does not
/// offer, though a member's compiler may define them. Empty if there are none.
std::string feature_retractions(Device &device, std::span<const exec::Unit> units) {
  if (!device.compound()) return {};
  constexpr std::string_view prefix = "__opencl_c_",
                             letters = "_0123456789abcdefghijklmnopqrstuvwxyz";
  std::set<std::string_view> names;
  const auto collect = [&](std::string_view text) {
    for (std::size_t at = text.find(prefix); at != text.npos; at = text.find(prefix, at + 1))
      names.insert(text.substr(at, text.find_first_not_of(letters, at) - at));
  };
  for (const exec::Unit &unit : units) {
    if (!unit.spirv) collect(unit.source);
    for (const auto &[name, contents] : unit.headers) collect(contents);
  }
  for (const std::string &offered : device.extensions()) names.erase(offered);
  std::string lines;
  for (const std::string_view name : names) lines.append("#undef ").append(name) += '\n';
  return lines.empty() ? lines : lines + "#line 1\n";
}

/// Builds that start in this call get the source as it was written, and read its headers. A
/// member that builds later gets the headers of this moment.
std::shared_ptr<exec::Program> build_unchanged(const Context &context, const Binary &binary,
                                               const std::optional<exec::Unit> &written,
                                               const std::string &reason) {
  const auto as_offered = [lines = feature_retractions(context.device(), binary.units)](
                              exec::Unit unit) {
    if (unit.spirv) return unit;
    unit.source.insert(
        unit.source.starts_with(exec::byte_order_mark) ? exec::byte_order_mark.size() : 0, lines);
    return unit;
  };
  std::vector<exec::Unit> units;
  std::ranges::transform(binary.units, std::back_inserter(units), as_offered);
  const auto now =
      written ? std::make_shared<exec::Recipe>(exec::unit_recipe(as_offered(*written))) : nullptr;
  exec::Recipe later = binary.linked ? exec::link_recipe(units) : exec::unit_recipe(units[0]);
  exec::Signatures known;
  for (const exec::Unit &unit : units)
    if (unit.spirv) known.merge(exec::signatures_in_spirv(unit.source));
  return exec::Program::pass_through(
      context.engine,
      [during = std::weak_ptr(now), later = std::move(later)](exec::Device &device) {
        const auto recipe = during.lock();
        return recipe ? (*recipe)(device) : later(device);
      },
      reason, known);
}

/// Rewritten if possible, in which case `binary` keeps the result, and as it is otherwise.
std::shared_ptr<exec::Program> build_ordinary(const Context &context, Binary &binary,
                                              const std::optional<exec::Unit> &written) {
  std::string reason = "the program runs on its own devices";
  std::optional<exec::Error> diagnosis;
  if (context.device().compound() && binary.has_spirv()) {
    reason = "the program is SPIR-V, which clcl does not analyse";
  } else if (context.device().compound()) {
    try {
      if (!binary.rewritten)
        binary.rewritten =
            rewrite_leniently(context, written ? std::vector{*written} : binary.units);
      return exec::Program::build(context.engine, *binary.rewritten);
    } catch (const exec::Error &error) {
      reason = (binary.rewritten ? "the driver refused the rewritten program: "
                                 : "the program could not be analysed: ") +
               first_error(error.what());
      if (!binary.rewritten && error.code() == CL_BUILD_PROGRAM_FAILURE && binary.units.size() == 1)
        diagnosis = error;
    }
  }
  binary.rewritten.reset();
  try {
    return build_unchanged(context, binary, written, reason);
  } catch (const exec::Error &error) {
    // The rewriter's log quotes the user's lines, where a driver's may name a temporary file.
    throw exec::Error(error.code(), diagnosis.value_or(error).what());
  }
}

} // namespace

void make_executable(const Context &context, Program::State &state,
                     const std::optional<exec::Unit> &written) {
  try {
    state.executable = exec::build_split_source(context.engine, state.binary.units);
  } catch (const exec::Error &error) {
    state.trailer_refusal = error.what();
    state.log = "warning: " + state.trailer_refusal + '\n';
  }
  if (state.executable) {
    state.binary.rewritten.reset();
    state.with_added_parameters =
        std::async(std::launch::deferred, [&context, binary = state.binary]() mutable {
          return build_ordinary(context, binary, std::nullopt);
        });
  } else {
    try {
      state.executable = build_ordinary(context, state.binary, written);
    } catch (const exec::Error &error) {
      throw exec::Error(error.code(), state.log + error.what());
    }
  }
  state.log += state.executable->log();
  state.binary.type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

} // namespace clcl::icd
