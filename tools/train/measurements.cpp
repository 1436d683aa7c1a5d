#include "train/measurements.hpp"

#include "exec/drivers/opencl.hpp"
#include "exec/system/text.hpp"
#include "metadata/json_number.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clcl::train {
namespace {

using metadata::whole_number;
using Record = nlohmann::ordered_json;
/// Unlike a `Record`, it is safe to parse at any depth.
using Line = nlohmann::json;

constexpr int measurements_version = 1;

std::string line_of(const Record &record) {
  return record.dump(-1, ' ', false, Record::error_handler_t::replace) + '\n';
}

void insist(bool holds, const std::string &problem) {
  if (!holds) throw std::invalid_argument(problem);
}

std::uint64_t count_at(const Line &line, const char *key) {
  return whole_number<std::uint64_t>(line.at(key), key);
}

Timings read_timings(const Line &line, const char *key) {
  Timings timings;
  for (const Line &time : line.at(key)) timings.push_back(whole_number<std::int64_t>(time, key));
  insist(timings.size() >= 2 && std::ranges::min(timings) > 0,
         "each method needs two or more positive times");
  return timings;
}

metadata::Index3 read_sizes(const Line &line, const char *key) {
  const auto size = [&](int d) { return whole_number<std::uint64_t>(line.at(key).at(d), key, 1); };
  return {size(0), size(1), size(2)};
}

JobKey read_key(const Line &line, const char *key) {
  return {line.at(key).at(0).get<std::string>(),
          whole_number<std::size_t>(line.at(key).at(1), key)};
}

Testbed read_testbed(const Line &line) {
  const std::uint64_t version = count_at(line, "version");
  insist(version == measurements_version,
         fmt::format("it has version {}, but this clcl reads version {}", version,
                     measurements_version));
  return {line.at("cpu"), line.at("gpu"), count_at(line, "device_memory")};
}

JobSample read_job(const Line &line) {
  JobSample job{line.at("program"),
                {line.at("kernel")},
                count_at(line, "size"),
                {whole_number(line.at("dimensions"), "dimensions", 1U, 3U),
                 read_sizes(line, "groups"), read_sizes(line, "local")},
                line.at("work"),
                count_at(line, "input_bytes"),
                count_at(line, "output_bytes"),
                read_timings(line, "cpu_ns"),
                read_timings(line, "gpu_ns")};
  insist(job.work >= 1 && job.work <= 1e60, "\"work\" is not a number from 1 to 1e60");
  for (const auto &[key, count] : metadata::count_keys)
    job.kernel.counts.*count = count_at(line.at("counts"), key);
  return job;
}

PairSample read_pair(const Line &line, const Measurements &earlier) {
  PairSample pair{read_key(line, "first"), read_key(line, "second"),
                  read_timings(line, "in_turn_ns"), read_timings(line, "two_queues_ns")};
  insist(earlier.jobs.contains(pair.first) && earlier.jobs.contains(pair.second),
         "the pair has a job that no earlier line describes");
  for (const Line &fused : line.at("fused")) {
    const auto period = whole_number<std::uint32_t>(fused.at("mix").at(1), "mix", 2);
    pair.fused.emplace_back(
        plan::Mix{whole_number(fused.at("mix").at(0), "mix", 1U, period - 1), period},
        read_timings(fused, "ns"));
  }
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
      if (i > 0 && i + 1 == lines.size() && !Line::accept(lines[i])) {
        exec::warn(fmt::format("{}: leaving out the unfinished last line", path.c_str()));
        break;
      }
      const Line record = Line::parse(lines[i]);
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
