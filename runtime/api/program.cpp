#include "api/state.hpp"
#include "exec/programs/includes.hpp"
#include "exec/programs/split_source.hpp"
#include "exec/system/text.hpp"

#include <cstring>
#include <fmt/core.h>

namespace clcl {

using detail::Access;
using detail::translated;

namespace {

/// A file is included, so that the headers beside it are found.
exec::Recipe plain_recipe(const exec::Engine &engine, exec::Unit unit) {
  if (!unit.path.empty())
    unit = {fmt::format("#include \"{}\"\n", absolute(unit.path).string()), unit.options};
  return exec::unit_recipe(exec::embed_headers(engine, unit));
}

std::shared_ptr<detail::ProgramState> rewrite_and_build(const Context &context,
                                                        const exec::Unit &unit) {
  const auto &engine = Access::state(context).engine;
  return std::make_shared<detail::ProgramState>(translated([&] {
    if (auto program = exec::build_split_source(engine, {&unit, 1})) return program;
    exec::Rewritten rewritten;
    try {
      rewritten = exec::rewrite(*engine, {&unit, 1});
    } catch (const exec::Error &error) {
      if (error.code() != CL_OUT_OF_RESOURCES) throw;
      return exec::Program::pass_through(
          engine, plain_recipe(*engine, unit),
          fmt::format("the program could not be analysed: {}", error.what()));
    }
    return exec::Program::build(engine, rewritten);
  }));
}

} // namespace

Program::Program(const Context &context, const ClclSource &source, std::string_view options) {
  if (source.text == nullptr) throw Error(CL_INVALID_VALUE, "the kernel source is null");
  if (source.metadata == nullptr) {
    *this = from_source(context, source.text, options);
    return;
  }
  for (const std::string &option : exec::split(options, ' '))
    if (option.starts_with("-D") || option.starts_with("-U") || option.starts_with("-I"))
      throw Error(
          CL_INVALID_BUILD_OPTIONS,
          fmt::format("'{}' comes too late for source that is already rewritten; give it to "
                      "add_balanced_kernel() or clcl-rewrite",
                      option));
  state_ = std::make_shared<detail::ProgramState>(translated([&] {
    exec::Rewritten rewritten = exec::Rewritten::pair(source.text, source.metadata);
    for (const ClclSource *pair = source.fused; pair != nullptr && pair->text != nullptr; ++pair)
      rewritten.fused.push_back(
          exec::Fused::pair(pair->text, pair->metadata != nullptr ? pair->metadata : ""));
    return exec::Program::build(Access::state(context).engine, rewritten, options);
  }));
}

Program Program::from_source(const Context &context, std::string_view source,
                             std::string_view options) {
  Program program;
  program.state_ = rewrite_and_build(context, {std::string(source), std::string(options)});
  return program;
}

Program Program::from_file(const Context &context, const std::filesystem::path &path,
                           std::string_view options) {
  const auto source = exec::read_file(path);
  if (!source)
    throw Error(CL_INVALID_VALUE,
                fmt::format("cannot read {}: {}", path.c_str(), std::strerror(errno)));
  Program program;
  program.state_ = rewrite_and_build(context, {*source, std::string(options), path});
  return program;
}

} // namespace clcl
