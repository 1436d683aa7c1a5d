#include "model.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace clcl::modelled {
namespace {

constexpr double memory_rate = 1000; // GB/s at speed 1.
constexpr double pageable_rate = 8;  // GB/s, since a driver copies such memory once more.
/// An assumption, so that a column does not move as fast as a row.
constexpr std::size_t shortest_row = 64;

double time_to_move(std::size_t bytes, double gigabytes_a_second) {
  return bytes / (gigabytes_a_second * 1e3);
}

Gpu parse_gpu(const std::string &text) {
  Gpu gpu{.claims = 0};
  std::istringstream fields(text);
  for (std::string field; std::getline(fields, field, ',');) {
    std::istringstream parts(field);
    std::string key;
    double value = 0;
    const bool whole = std::getline(parts, key, '=') && parts >> value && parts.eof();
    double *const rate = key == "speed"    ? &gpu.speed
                         : key == "claims" ? &gpu.claims
                         : key == "link"   ? &gpu.link
                                           : nullptr;
    if (whole && rate != nullptr && value > 0)
      *rate = value;
    else if (whole && key == "integrated")
      gpu.integrated = value != 0;
    else
      throw std::invalid_argument("'" + field + "' is not speed=, claims= or link= with a " +
                                  "positive number, nor integrated= with 0 or 1");
  }
  if (gpu.claims == 0) gpu.claims = gpu.speed;
  return gpu;
}

} // namespace

double Gpu::kernel_time(double time_at_speed_one) const {
  return empty_kernel_time + time_at_speed_one / speed;
}

double Gpu::memory_time(std::size_t bytes) const {
  return kernel_time(time_to_move(bytes, memory_rate));
}

double Gpu::transfer_time(std::size_t row_bytes, std::size_t rows, bool pinned) const {
  return empty_transfer_time + time_to_move(std::max(row_bytes, shortest_row) * rows,
                                            pinned ? link : std::min(link, pageable_rate));
}

std::vector<Gpu> parse_gpus(std::string_view text) {
  std::vector<Gpu> gpus;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) gpus.push_back(parse_gpu(word));
  if (gpus.empty() || gpus.size() > 8) throw std::invalid_argument("there must be 1 to 8 GPUs");
  return gpus;
}

double work_item_time(std::string_view kernel_name) {
  constexpr std::string_view mark = "_takes_";
  const std::size_t at = kernel_name.find(mark);
  if (at == std::string_view::npos) return time_to_move(16, memory_rate);
  return std::atof(std::string(kernel_name.substr(at + mark.size())).c_str()) * 1e-9;
}

} // namespace clcl::modelled
