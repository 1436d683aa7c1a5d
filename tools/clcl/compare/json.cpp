// The results of a comparison, for a script to read.
#include "clcl/compare/results.hpp"
#include "exec/output/serialization.hpp"

#include <nlohmann/json.hpp>

namespace clcl::compare {
namespace {

using Json = nlohmann::ordered_json;
using exec::seconds;

constexpr int json_version = 1;

/// By `Outcome`, and by `Feature`.
constexpr std::array outcome_names{"faster", "slower", "same", "unknown"};
constexpr std::array feature_names{"specializing", "splitting", "transfers"};

Json series_json(const Series &series) {
  Json all{{"median_seconds", seconds(series.median())}, {"seconds", Json::array()}};
  for (const Run &run : series.runs) {
    all["seconds"].push_back(seconds(run.time));
    all["statuses"].push_back(run.status);
  }
  return all;
}

Json phase_json(const Results &results, Series Side::*phase) {
  const Series &plain = results.plain.*phase, &clcl = results.clcl.*phase;
  const Outcome outcome = results.has_verdict() ? judge(plain, clcl) : Outcome::Unknown;
  return {{"verdict", outcome_names[std::size_t(outcome)]},
          {"speedup", double(plain.median()) / double(clcl.median())},
          {"plain", series_json(plain)},
          {"clcl", series_json(clcl)},
          {"report", Json::parse(report_json(clcl.typical().report))}};
}

Json gain_json(const std::optional<Gain> &gain) {
  if (!gain) return {};
  return {{"saved_seconds", seconds(gain->saved)},
          {"verdict", outcome_names[std::size_t(gain->outcome)]}};
}

} // namespace

std::string results_json(const Results &results) {
  const Json warm = phase_json(results, &Side::warm);
  Json all{
      {"version", json_version},
      {"command", results.command},
      {"plain_seconds", seconds(results.plain.warm.median())},
      {"clcl_seconds", seconds(results.clcl.warm.median())},
      {"verdict", warm.at("verdict")},
      {"same_status", results.same_status()},
      {"same_output", results.output.identical()},
      {"varying_lines", results.output.varying_lines},
      {"differing_lines", results.output.differing_lines},
      {"plain_uses_clcl", results.plain_uses_clcl},
      {"left_processes", results.left_processes},
      {"mismatches", results.verified ? Json(results.verified->all_kernels().mismatches) : Json()},
      {"gains", Json::object()},
      {"obstacles", Json::array()},
      {"warnings", results.warnings},
      {"cold", phase_json(results, &Side::cold)},
      {"warm", warm}};
  all["settling_seconds"] = Json::array();
  for (const Run &run : results.clcl.settling.runs)
    all["settling_seconds"].push_back(seconds(run.time));
  for (const Feature feature : all_features)
    all["gains"][feature_names[std::size_t(feature)]] = gain_json(results.gain(feature));
  all["gains"]["rest"] = results.has_verdict() ? gain_json(results.remaining_gain()) : Json();
  for (const exec::KernelRecord *kernel : results.unsplit_kernels())
    all["obstacles"].push_back({{"kernel", kernel->name},
                                {"seconds", seconds(kernel->estimated_time())},
                                {"reason", kernel->reason}});
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace clcl::compare
