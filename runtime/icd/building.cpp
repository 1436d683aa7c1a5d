#include "icd/building.hpp"

#include "exec/text.hpp"

namespace clcl::icd {
namespace {

std::string first_error(const std::string &log) {
  const std::vector<std::string> lines = exec::split(log, '\n');
  const auto found = std::ranges::find_if(
      lines, [](const std::string &line) { return line.find("error") != line.npos; });
  return found != lines.end() ? *found : lines.empty() ? "no reason was given" : lines[0];
}

} // namespace

void make_executable(const Context &context, Program::State &state) {
  Binary &binary = state.binary;
  std::string reason = "the program runs on its own devices";
  std::optional<exec::Error> diagnosis;
  if (context.device().compound()) {
    try {
      if (!binary.rewritten) binary.rewritten = exec::rewrite(*context.engine, binary.units);
      state.executable = exec::Program::build(context.engine, *binary.rewritten);
    } catch (const exec::Error &error) {
      reason = (binary.rewritten ? "the driver refused the rewritten program: "
                                 : "the program could not be analysed: ") +
               first_error(error.what());
      if (!binary.rewritten && error.code() == CL_BUILD_PROGRAM_FAILURE && binary.units.size() == 1)
        diagnosis = error;
    }
  }
  if (!state.executable) {
    binary.rewritten.reset();
    try {
      state.executable = exec::Program::pass_through(
          context.engine,
          binary.linked ? exec::link_recipe(binary.units, binary.link_options)
                        : exec::source_recipe(binary.units[0].source,
                                              binary.units[0].options + " -cl-kernel-arg-info"),
          reason);
    } catch (const exec::Error &error) {
      // The rewriter's log quotes the user's lines, where a driver's may name a temporary file.
      throw exec::Error(error.code(), diagnosis.value_or(error).what());
    }
  }
  state.log = state.executable->log();
  binary.type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

} // namespace clcl::icd
