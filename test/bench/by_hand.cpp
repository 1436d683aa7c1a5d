#include "by_hand.hpp"

#include <clcl/clcl.hpp>

#include <cmath>
#include <future>
#include <numeric>

namespace clcl::bench {

std::vector<HandDevice> build_on_each_device(const std::string &source) {
  // The loader has to have met the drivers before it is given their handles.
  test::plain_devices();
  std::vector<HandDevice> built;
  for (const Device &device : devices()) {
    // PoCL's basic devices abort if two threads run one identically built kernel.
    const std::string distinct = "-DDEVICE=" + std::to_string(built.size());
    built.push_back({device.name, {cl::Device(device.id, true), source, distinct}});
  }
  return built;
}

std::string describe(const std::vector<HandDevice> &devices) {
  std::string text;
  for (std::size_t first = 0, end = 0; first < devices.size(); first = end) {
    while (end < devices.size() && devices[end].name == devices[first].name) end++;
    if (first > 0) text += " + ";
    if (end - first > 1) text += std::to_string(end - first) + " x ";
    text += devices[first].name;
  }
  return text;
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)> &work) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < count; i++) others.push_back(std::async(std::launch::async, work, i));
  work(0);
  for (std::future<void> &other : others) other.get();
}

std::vector<std::size_t> divide(std::size_t total, const std::vector<double> &weights) {
  std::vector<double> sums(weights.size());
  std::partial_sum(weights.begin(), weights.end(), sums.begin());
  std::vector<std::size_t> bounds{0};
  for (const double sum : sums) bounds.push_back(std::llround(total * sum / sums.back()));
  return bounds;
}

} // namespace clcl::bench
