// Plain OpenCL code on clcl's compound device, in this process, as `clcl run` would have it.
#pragma once

#include "support/plain_opencl.hpp"
#include "support/scratch.hpp"

#include <clcl/clcl.hpp>

#include <filesystem>
#include <forward_list>
#include <map>
#include <string>

namespace clcl::bench {

using test::scratch_folder;

/// Values of `CLCL_*` variables, by name.
using Variables = std::map<std::string, std::string>;

/// Sets variables for as long as it lives.
class Environment {
public:
  explicit Environment(const Variables &variables);

private:
  std::forward_list<test::ScopedVariable> set_;
};

/// Builds `source` in a new context on the compound device, which obeys `variables`.
test::PlainProgram on_compound_device(const std::string &source, const Variables &variables = {});

/// The report of one context, which clcl writes when all of the context's objects are released.
class ReportFile {
public:
  ReportFile();
  /// `variables`, and the one that asks for this report.
  Variables request(Variables variables = {}) const;
  /// Only the bytes moved and the kernels' groups are filled in.
  Report read() const;

private:
  std::filesystem::path path_;
};

/// Each device's share of the work-groups in `report`, less those in `earlier`.
std::string describe_shares(const Report &report, const Report &earlier = {});

} // namespace clcl::bench
