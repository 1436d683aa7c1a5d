#include "train/fit.hpp"

#include "exec/system/process.hpp"
#include "exec/system/text.hpp"
#include "plan/models.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>

namespace clcl::train {
namespace {

using nlohmann::json;

/// How fit.py ends if it cannot import scikit-learn.
constexpr int lacks_scikit_learn = 3;

json row(const std::vector<plan::Feature> &features, double yes, double no) {
  json values = json::array();
  for (const plan::Feature &feature : features)
    values.push_back(json::array({feature.name, feature.value}));
  return {{"features", values}, {"yes", yes}, {"no", no}};
}

/// For each tree, its cases: the programs involved, and a row for each way to answer yes.
json tabulate(const Measurements &all) {
  json table{{"cpu", all.testbed.cpu},
             {"gpu", all.testbed.gpu},
             {"affinity", json::array()},
             {"fusion", json::array()},
             {"mixes", json::array()}};
  for (const auto &[key, job] : all.jobs)
    table["affinity"].push_back(
        {{"programs", json::array({job.program})},
         {"rows", json::array({row(plan::affinity_features(job.facts(all.testbed)),
                                   typical(job.cpu), typical(job.gpu))})}});
  for (const PairSample &pair : all.pairs) {
    const JobSample &first = all.jobs.at(pair.first), &second = all.jobs.at(pair.second);
    json rows;
    for (const auto &[mix, timings] : pair.fused) {
      rows.push_back(
          row(plan::fusion_features(first.facts(all.testbed), second.facts(all.testbed), mix),
              typical(timings), std::min(typical(pair.in_turn), typical(pair.two_queues))));
      if (table["fusion"].empty()) table["mixes"].push_back({mix.first, mix.period});
    }
    table["fusion"].push_back(
        {{"programs", json::array({first.program, second.program})}, {"rows", rows}});
  }
  return table;
}

/// Returns what it printed.
std::string run_script(const std::filesystem::path &script, const std::string &python,
                       const std::filesystem::path &folder) {
  const auto interpreters = python.empty() ? std::vector<std::string>{"python3", "/usr/bin/python3"}
                                           : std::vector{python};
  for (const std::string &interpreter : interpreters) {
    int status = 0;
    try {
      status = exec::run_process({interpreter, script, folder}, "/dev/null", folder / "output");
    } catch (const std::system_error &) {
      continue;
    }
    std::string output = exec::read_file(folder / "output").value_or("");
    if (status == 0) return output;
    if (!WIFEXITED(status) || WEXITSTATUS(status) != lacks_scikit_learn)
      throw std::runtime_error("fitting failed: " + exec::join(exec::split(output, '\n'), "\n"));
  }
  throw std::runtime_error(
      fmt::format("fitting needs Python with scikit-learn, and {} is not that. Install "
                  "python3-sklearn, or name another interpreter with --python",
                  exec::join(interpreters, " or ")));
}

void compare_answers(const Measurements &all, const plan::Models &models, const json &answers) {
  bool same = true;
  std::size_t index = 0;
  for (const auto &[key, job] : all.jobs)
    same &= answers.at("affinity").at(index++) == models.cpu_over_gpu(job.facts(all.testbed));
  index = 0;
  for (const PairSample &pair : all.pairs) {
    const auto mix = models.fusion(all.jobs.at(pair.first).facts(all.testbed),
                                   all.jobs.at(pair.second).facts(all.testbed));
    same &= answers.at("fusion").at(index++) == (mix ? json{mix->first, mix->period} : json());
  }
  if (!same) throw std::runtime_error("the runtime reads the trees differently from scikit-learn");
}

} // namespace

Fit fit(const Measurements &measurements, const std::filesystem::path &script,
        const std::string &python) {
  const exec::TemporaryFolder folder;
  exec::write_file(folder.path() / "table.json",
                   tabulate(measurements).dump(-1, ' ', false, json::error_handler_t::replace));
  Fit result{.report = run_script(script, python, folder.path())};
  const auto model = exec::read_file(folder.path() / "model.json");
  const auto answers = exec::read_file(folder.path() / "answers.json");
  if (!model || !answers) throw std::runtime_error("fitting gave no model: " + result.report);
  compare_answers(measurements, plan::Models(*model), json::parse(*answers));
  result.model = *model;
  result.report += fmt::format("The runtime and scikit-learn agree on all {} jobs and {} pairs.\n",
                               measurements.jobs.size(), measurements.pairs.size());
  return result;
}

} // namespace clcl::train
