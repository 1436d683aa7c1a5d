#include "fixture.hpp"

#include "kernels.clcl.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <system_error>

namespace clcl::test {

KernelReport report_of(const Context &context, std::string_view kernel) {
  for (const KernelReport &report : context.report().kernels)
    if (report.name == kernel) return report;
  return {.name = std::string(kernel),
          .groups = std::vector<std::uint64_t>(context.devices().size())};
}

std::vector<int> indices(std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

std::vector<int> read_ints(const Buffer &buffer) {
  std::vector<int> values(buffer.size() / sizeof(int));
  buffer.read(values);
  return values;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "clcl test XXXXXX";
  if (!mkdtemp(name.data())) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(const std::filesystem::path &name,
                                           std::string_view text) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << text;
  return file;
}

void WithVariables::set(const std::string &name, const std::string &value) {
  const char *old = std::getenv(name.c_str());
  saved_.try_emplace(name, old ? std::optional<std::string>(old) : std::nullopt);
  setenv(name.c_str(), value.c_str(), 1);
}

void WithVariables::TearDown() {
  for (const auto &[name, old] : saved_)
    old ? setenv(name.c_str(), old->c_str(), 1) : unsetenv(name.c_str());
}

WithKernels::WithKernels() : program(context, kernels_cl), device_count(context.devices().size()) {}

} // namespace clcl::test
