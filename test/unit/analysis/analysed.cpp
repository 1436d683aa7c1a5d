#include "analysed.hpp"

#include "metadata/json.hpp"
#include "rewrite/split.hpp"

namespace clcl::test {

std::vector<metadata::Kernel> analysed(const std::string &source, unsigned language_version) {
  const frontend::Options options{.language_version = language_version, .clang_flags = {"-w"}};
  const auto program = rewrite::split(frontend::preprocess({"k.cl", source}, options), options);
  return metadata::from_json(metadata::to_json(program.metadata)).kernels;
}

std::vector<metadata::Argument> arguments_for(const metadata::Kernel &kernel,
                                              const std::vector<std::int64_t> &values) {
  std::vector<metadata::Argument> arguments(kernel.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_buffer(kernel.parameters[i].kind))
      arguments[i].buffer_size = values.at(i);
    else
      arguments[i].value = std::as_bytes(std::span(&values.at(i), 1));
  }
  return arguments;
}

} // namespace clcl::test
