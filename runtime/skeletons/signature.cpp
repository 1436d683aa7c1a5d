#include "skeletons/signature.hpp"

#include "api/state.hpp"

#include <fmt/core.h>

namespace clcl::skeletons {
namespace {

constexpr std::uint64_t most_light_instructions = 200;

/// Makes `uses_groups` tell of every work-item function.
constexpr std::string_view work_item_traps = "#define get_global_id get_local_id\n"
                                             "#define get_global_offset get_local_id\n"
                                             "#define get_global_size get_local_size\n"
                                             "#define get_global_linear_id get_local_linear_id\n";

/// Two kernels that no driver sees. The first has two parameters for each type, which show its size
/// and its scalar. The second calls the function.
std::string probe_kernels(const Function &function) {
  std::string structs;
  std::string types;
  auto show = [&, count = 0](const std::string &type) mutable {
    structs += fmt::format("struct clcl_size{} {{ char clcl_bytes[sizeof({})]; }};\n", count, type);
    types += fmt::format(", struct clcl_size{0} clcl_s{0}, global {1} *clcl_p{0}", count++, type);
  };
  std::string parameters;
  std::string locals;
  std::string arguments;
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    const Parameter &parameter = function.parameters[i];
    show(parameter.type);
    parameters +=
        fmt::format(", {} clcl_a{}",
                    parameter.global ? parameter.declared : "global " + parameter.type + " *", i);
    if (parameter.pointer && !parameter.global)
      locals += fmt::format("{} clcl_w{} = 0; ", parameter.declared, i);
    arguments += fmt::format("{}{}{}", i == 0 ? "" : ", ",
                             parameter.global    ? "clcl_a"
                             : parameter.pointer ? "clcl_w"
                                                 : "*clcl_a",
                             i);
  }
  if (function.result != "void") show(function.result);
  return fmt::format("{}kernel void clcl_types(int clcl_unused{}) {{}}\n"
                     "kernel void clcl_call(int clcl_unused{}) {{ {}{}({}); }}\n",
                     structs, types, parameters, locals, function.name, arguments);
}

/// For each member, a kernel whose parameters show its offset, its size, and the size and the
/// scalar of its elements.
std::string member_kernels(std::span<const std::string> types,
                           std::span<const std::vector<Member>> members) {
  std::string text;
  for (std::size_t i = 0, id = 0; i < types.size(); ++i)
    for (const Member &member : members[i])
      text += fmt::format(
          "typedef __typeof__(((global {1} *)0)->{3}) clcl_t{0};\n"
          "struct clcl_o{0} {{ char clcl_b[__builtin_offsetof({1}, {2}) + 1]; }};\n"
          "struct clcl_s{0} {{ char clcl_b[sizeof(((global {1} *)0)->{2}) + 1]; }};\n"
          "struct clcl_e{0} {{ char clcl_b[sizeof(clcl_t{0}) + 1]; }};\n"
          "kernel void clcl_member{0}(struct clcl_o{0} clcl_o, struct clcl_s{0} clcl_s,\n"
          "                           struct clcl_e{0} clcl_e, clcl_t{0} *clcl_p) {{}}\n",
          id++, types[i], member.path, member.element);
  return text;
}

class Inspector {
public:
  Inspector(const Context &context, std::string_view prelude, std::string_view text,
            const std::string &label)
      : context_(context), text_(text), label_(label),
        source_(std::string(prelude) + quote(text, label)) {}

  Signature inspect() const {
    const std::optional<Function> function = find_function(text_);
    exec::Rewritten probed;
    try {
      if (!function)
        throw Error(CL_BUILD_PROGRAM_FAILURE, label_ + ": the text defines no function");
      probed = analyse(context_, std::string(work_item_traps) + source_ + probe_kernels(*function));
    } catch (const Error &) {
      // If the text is wrong by itself, that is all the user needs to hear.
      analyse(context_, source_);
      throw;
    }
    const metadata::Kernel &call = kernel_named(probed.metadata, "clcl_call");
    // Either sign alone can mislead: the name may be unused, and unknown code counts as a use.
    if (const auto name = find_work_item_name(text_); name && call.uses_groups)
      throw Error(CL_BUILD_PROGRAM_FAILURE,
                  fmt::format("{}: '{}' cannot use {}, since a skeleton arranges work-items as it "
                              "likes; an index has to be an input",
                              label_, function->name, *name));

    Signature signature{*function, {}, layouts(probed)};
    if (function->result != "void") {
      signature.result = std::move(signature.parameters.back());
      signature.parameters.pop_back();
    }
    signature.written.resize(signature.parameters.size());
    // An access of unknown origin is listed for every pointer, so `const` has to be believed.
    for (const metadata::Access &access : call.accesses)
      if (access.kind != metadata::AccessKind::Read &&
          function->parameters[access.parameter - 1].global &&
          (call.parameters[access.parameter].qualifiers & 1) == 0)
        signature.written[access.parameter - 1] = true;
    signature.light = call.loops.empty() && call.weight <= most_light_instructions;
    return signature;
  }

private:
  const metadata::Kernel &kernel_named(const metadata::Program &program,
                                       std::string_view name) const {
    const auto found = std::ranges::find(program.kernels, name, &metadata::Kernel::name);
    if (found == program.kernels.end())
      throw Error(CL_BUILD_PROGRAM_FAILURE, label_ + ": a macro hides the code after the text");
    return *found;
  }

  /// Of the types that `probe_kernels` shows.
  std::vector<Layout> layouts(const exec::Rewritten &probed) const {
    const auto &shown = kernel_named(probed.metadata, "clcl_types").parameters;
    std::vector<Layout> all;
    std::vector<std::string> types;
    for (std::size_t i = 1; i + 1 < shown.size(); i += 2) {
      all.push_back({shown[i].size, shown[i + 1].scalar});
      types.push_back(shown[i + 1].type.substr(0, shown[i + 1].type.find('*')));
    }
    std::vector<std::vector<Member>> members = find_members(probed.text, types);
    const std::string kernels = member_kernels(types, members);
    if (kernels.empty()) return all;
    metadata::Program program;
    try {
      program = analyse(context_, source_ + kernels).metadata;
    } catch (const Error &error) {
      if (error.code() != CL_BUILD_PROGRAM_FAILURE) throw;
      exec::warn(label_ + ": the members of its structs cannot be checked against those of C++");
      return all;
    }
    for (std::size_t i = 0, id = 0; i < all.size(); ++i) {
      for (Member &member : members[i]) {
        const auto &facts = kernel_named(program, fmt::format("clcl_member{}", id++)).parameters;
        member.offset = facts[0].size - 1;
        member.size = facts[1].size - 1;
        member.element_size = facts[2].size - 1;
        member.scalar = facts[3].scalar;
      }
      all[i].members = std::move(members[i]);
    }
    return all;
  }

  const Context &context_;
  std::string_view text_;
  const std::string &label_;
  std::string source_;
};

} // namespace

exec::Rewritten analyse(const Context &context, std::string source) {
  const exec::Unit unit{std::move(source)};
  return detail::translated([&] {
    return exec::rewrite(*detail::Access::state(context).engine, {&unit, 1});
  });
}

Signature inspect(const Context &context, std::string_view prelude, std::string_view text,
                  const std::string &label) {
  return Inspector(context, prelude, text, label).inspect();
}

} // namespace clcl::skeletons
