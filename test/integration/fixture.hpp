// What the integration tests share.
#pragma once

#include "support/scratch.hpp"

#include <clcl/clcl.hpp>

#include <gmock/gmock.h>

#include <filesystem>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

namespace clcl::test {

/// Registers a differential test for each file in `folder`.
void register_cases(const std::filesystem::path &folder);

/// What `kernel` has done in `context`. All counts are zero before its first launch.
KernelReport report_of(const Context &context, std::string_view kernel);

/// 0, 1, 2, ...
std::vector<int> indices(std::size_t count);

std::vector<int> read_ints(const Buffer &buffer);

/// Matches a call that throws `Error` with this code and all of `words` in its message.
template <class... Words> auto fails_with(cl_int code, const Words &...words) {
  using namespace testing;
  return Throws<Error>(
      AllOf(Property("code", &Error::code, code), Property(&Error::what, HasSubstr(words))...));
}

/// For tests that change the environment, which a context reads when it is made.
class WithVariables : public testing::Test {
protected:
  /// Until the test ends.
  void set(const std::string &name, const std::string &value) { set_.emplace_front(name, value); }

private:
  std::forward_list<ScopedVariable> set_; ///< The last one ends first.
};

/// A context over all devices, with the kernels of kernels.cl. These are launched in groups of
/// `group` work-items wherever possible, since PoCL compiles anew for each size.
class WithKernels : public testing::Test {
protected:
  static constexpr std::size_t group = 4;

  WithKernels();
  Kernel kernel(std::string_view name, std::string_view schedule = "static") const {
    return Kernel(program, name).with(Schedule(schedule));
  }

  Context context;
  Program program;
  std::size_t device_count;
};

} // namespace clcl::test
