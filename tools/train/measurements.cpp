#include "train/measurements.hpp"

#include "exec/drivers/opencl.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clcl::train {
namespace {

using Record = nlohmann::ordered_json;

constexpr int measurements_version = 1;

std::string line_of(const Record &record) {
  return record.dump(-1, ' ', false, Record::error_handler_t::replace) + '\n';
}

void insist(bool holds, const std::string &problem) {
  if (!holds) throw std::invalid_argument(problem);
}

Timings read_timings(const Record &list) {
  auto timings = list.get<Timings>();
  insist(timings.size() >= 2 && std::ranges::min(timings) > 0,
         "each method needs two or more positive times");
  return timings;
}

Testbed read_testbed(const Record &record) {
  const int version = record.at("version");
  insist(version == measurements_version,
         fmt::format("it has version {}, but this clcl reads version {}", version,
                     measurements_version));
  return {record.at("cpu"), record.at("gpu"), record.at("device_memory")};
}

JobSample read_job(const Record &record) {
  JobSample job{record.at("program"),
                {record.at("kernel")},
                record.at("size"),
                {record.at("dimensions"), record.at("groups"), record.at("local")},
                record.at("work"),
                record.at("input_bytes"),
                record.at("output_bytes"),
                read_timings(record.at("cpu_ns")),
                read_timings(record.at("gpu_ns"))};
  for (const auto &[key, count] : metadata::count_keys)
    job.kernel.counts.*count = record.at("counts").at(key);
  return job;
}

PairSample read_pair(const Record &record, const Measurements &earlier) {
  PairSample pair{record.at("first").get<JobKey>(), record.at("second").get<JobKey>(),
                  read_timings(record.at("in_turn_ns")), read_timings(record.at("two_queues_ns"))};
  insist(earlier.jobs.contains(pair.first) && earlier.jobs.contains(pair.second),
         "the pair has a job that no earlier line describes");
  for (const Record &fused : record.at("fused"))
    pair.fused.emplace_back(plan::Mix{fused.at("mix").at(0), fused.at("mix").at(1)},
                            read_timings(fused.at("ns")));
  const auto mix = [](const auto &fused) { return fused.first; };
  insist(!pair.fused.empty() &&
             (earlier.pairs.empty() ||
              std::ranges::equal(pair.fused, earlier.pairs[0].fused, {}, mix, mix)),
         "all pairs need the same mixes, and at least one");
  return pair;
}

} // namespace

double typical(const Timings &timings) {
  Timings warm(timings.begin() + 1, timings.end());
  std::ranges::sort(warm);
  return 1e-9 * double(warm[(warm.size() - 1) / 2]);
}

Measurements read_measurements(const std::filesystem::path &path) {
  const auto text = exec::read_file(path);
  if (!text)
    throw std::runtime_error(fmt::format("cannot read {}: {}", path.c_str(), std::strerror(errno)));
  const std::vector<std::string> lines = exec::split(*text, '\n');
  Measurements all;
  for (std::size_t i = 0; i < lines.size(); ++i) try {
      if (i > 0 && i + 1 == lines.size() && !Record::accept(lines[i])) {
        exec::warn(fmt::format("{}: leaving out the unfinished last line", path.c_str()));
        break;
      }
      const Record record = Record::parse(lines[i]);
      if (i == 0) {
        all.testbed = read_testbed(record);
      } else if (record.contains("fused")) {
        all.pairs.push_back(read_pair(record, all));
      } else {
        const JobSample job = read_job(record);
        all.jobs[job.key()] = job;
      }
    } catch (const std::exception &error) {
      throw std::runtime_error(fmt::format("{}:{}: {}", path.c_str(), i + 1, error.what()));
    }
  return all;
}

Journal::Journal(std::filesystem::path path, Testbed testbed)
    : path_(std::move(path)), measurements_{std::move(testbed)} {
  check(std::ofstream(path_, std::ios::app));
}

void Journal::add(const JobSample &job) {
  Record counts;
  for (const auto &[key, count] : metadata::count_keys) counts[key] = job.kernel.counts.*count;
  append(line_of({{"program", job.program},
                  {"kernel", job.kernel.name},
                  {"size", job.size},
                  {"dimensions", job.grid.dimensions},
                  {"groups", job.grid.groups},
                  {"local", job.grid.local},
                  {"work", job.work},
                  {"input_bytes", job.input_bytes},
                  {"output_bytes", job.output_bytes},
                  {"cpu_ns", job.cpu},
                  {"gpu_ns", job.gpu},
                  {"counts", counts}}));
  measurements_.jobs[job.key()] = job;
}

void Journal::add(const PairSample &pair) {
  Record fused;
  for (const auto &[mix, timings] : pair.fused)
    fused.push_back({{"mix", {mix.first, mix.period}}, {"ns", timings}});
  append(line_of({{"first", pair.first},
                  {"second", pair.second},
                  {"in_turn_ns", pair.in_turn},
                  {"two_queues_ns", pair.two_queues},
                  {"fused", fused}}));
  measurements_.pairs.push_back(pair);
}

void Journal::append(const std::string &text) {
  if (!file_.is_open()) {
    const Testbed &testbed = measurements_.testbed;
    file_.open(path_);
    file_ << line_of({{"version", measurements_version},
                      {"cpu", testbed.cpu},
                      {"gpu", testbed.gpu},
                      {"device_memory", testbed.device_memory}});
  }
  file_ << text << std::flush;
  check(file_);
}

void Journal::check(const std::ofstream &file) const {
  if (!file)
    throw std::runtime_error(
        fmt::format("cannot write {}: {}", path_.c_str(), std::strerror(errno)));
}

} // namespace clcl::train
