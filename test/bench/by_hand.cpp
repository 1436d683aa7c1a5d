#include "by_hand.hpp"

#include "workload.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace clcl::bench {

bool is_cpu(const Device &device) {
  return (device.type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU;
}

bool is_gpu(const Device &device) {
  return (device.type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_GPU;
}

std::vector<Device> hardware() {
  std::vector<Device> found = devices();
  std::erase_if(found, [](const Device &device) { return !is_cpu(device) && !is_gpu(device); });
  if (found.empty()) throw Skipped("there is neither a CPU nor a GPU");
  return found;
}

std::string describe(const std::vector<Device> &devices) {
  std::string text;
  for (std::size_t first = 0, end = 0; first < devices.size(); first = end) {
    while (end < devices.size() && devices[end].name == devices[first].name) end++;
    if (first > 0) text += " + ";
    if (end - first > 1) text += std::to_string(end - first) + " x ";
    text += devices[first].name;
  }
  return text;
}

cl::Device plain_handle(const Device &device) {
  // The loader has to have met the drivers before it is given their handles.
  test::plain_devices();
  return cl::Device(device.id, true);
}

std::string distinct_option() {
  static int builds = 0;
  return "-DBENCH_BUILD=" + std::to_string(builds++);
}

Team::Team(std::size_t size) : gate_(size), failures_(size) {
  for (std::size_t member = 1; member < size; member++)
    threads_.emplace_back([this, member] {
      for (gate_.arrive_and_wait(); work_ != nullptr; gate_.arrive_and_wait()) take_part(member);
    });
}

Team::~Team() {
  work_ = nullptr;
  gate_.arrive_and_wait();
}

void Team::run(const std::function<void(std::size_t)> &work) {
  work_ = &work;
  gate_.arrive_and_wait();
  take_part(0);
  for (std::exception_ptr &failure : failures_)
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
}

void Team::take_part(std::size_t member) {
  try {
    (*work_)(member);
  } catch (...) {
    failures_[member] = std::current_exception();
  }
  gate_.arrive_and_wait();
}

double pace(const std::function<void(std::size_t)> &work) {
  constexpr double long_enough = 0.04;
  for (std::size_t units = 1;; units *= 2) {
    // A driver may compile anew for a larger range, so one long time proves nothing.
    if (seconds([&] { work(units); }) < long_enough) continue;
    const double time = least_seconds(2, [&] { work(units); });
    if (time >= long_enough) return units / time;
  }
}

Crew choose_crew(const std::vector<Device> &candidates,
                 const std::function<double(const Device &)> &rate) {
  std::map<std::string, double> rates;
  double fastest = 0;
  for (const Device &device : candidates)
    if (!rates.contains(device.name))
      fastest = std::max(fastest, rates[device.name] = rate(device));

  Crew crew;
  for (const Device &device : candidates) {
    if (rates[device.name] < fastest / 10) continue;
    crew.devices.push_back(device);
    crew.rates.push_back(rates[device.name]);
  }
  crew.best = std::ranges::max_element(crew.rates) - crew.rates.begin();
  return crew;
}

std::vector<std::size_t> divide(std::size_t total, const std::vector<double> &weights) {
  std::vector<double> sums(weights.size());
  std::partial_sum(weights.begin(), weights.end(), sums.begin());
  std::vector<std::size_t> bounds{0};
  for (const double sum : sums) bounds.push_back(std::llround(total * sum / sums.back()));
  return bounds;
}

} // namespace clcl::bench
