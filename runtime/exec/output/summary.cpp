#include "exec/output/summary.hpp"

#include "exec/system/text.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>
#include <numeric>

namespace clcl::exec {
namespace {

constexpr std::size_t most_kernels = 12;
constexpr std::size_t widest_kernel_name = 40, widest_variant = 70;

/// The first character of `text` and its length in bytes; 0 and 1 if that is not valid UTF-8.
std::pair<char32_t, std::size_t> first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {0, 1};
  char32_t code = lead & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return {0, 1};
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  if (code < least[length - 2] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
    return {0, 1};
  return {code, length};
}

/// Whether a character commands a terminal, ends a line or changes the direction of writing.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// `text` with a question mark for each control character or invalid byte. If it has more than
/// `width` characters it loses its middle, since generated names tend to differ at the end.
std::string printable(std::string_view text, std::size_t width = SIZE_MAX) {
  std::vector<std::string> characters;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    characters.emplace_back(is_control(code) ? "?" : text.substr(0, length));
    text.remove_prefix(length);
  }
  if (characters.size() > width) {
    const auto gap = characters.begin() + (width - 3) / 2;
    characters.insert(characters.erase(gap, gap + (characters.size() - width + 3)), "...");
  }
  return join(characters, "");
}

std::size_t character_count(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

/// `value` to three digits, in the largest of `units` that keeps it from being a fraction.
std::string scaled(double value, double step, std::initializer_list<const char *> units) {
  auto unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = unit == units.begin() || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

std::string bytes_text(std::uint64_t bytes) {
  return scaled(double(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string time_text(Time time) { return scaled(double(time), 1000, {"ns", "us", "ms", "s"}); }

bool is_estimate(const KernelRecord &kernel) {
  return kernel.timed_launches != 0 && kernel.timed_launches < kernel.launches;
}

std::string share_text(std::uint64_t part, std::uint64_t total) {
  if (part == 0) return "-";
  const double percent = 100 * double(part) / double(total);
  if (percent < 1) return "<1%";
  return percent > 99 && part != total ? ">99%" : fmt::format("{:.0f}%", percent);
}

struct SummaryRow {
  std::vector<std::string> cells; ///< The first is set left, the last as it comes, the rest right.
  std::vector<std::string> notes;
};

SummaryRow heading_row(const Recording &recording) {
  SummaryRow row{{"kernel", recording.profiled ? "launches" : "split"}};
  for (std::size_t i = 0; i < recording.devices.size(); ++i)
    row.cells.push_back(fmt::format("dev {}", recording.device_number(i)));
  row.cells.insert(row.cells.end(), {"time", "moved", recording.profiled ? "" : "merges"});
  return row;
}

SummaryRow kernel_row(const KernelRecord &kernel, bool profiled) {
  SummaryRow row{{printable(kernel.name, widest_kernel_name),
                  profiled ? std::to_string(kernel.launches)
                           : fmt::format("{} of {}", kernel.split_launches, kernel.launches)}};
  const auto total = std::accumulate(kernel.groups.begin(), kernel.groups.end(), std::uint64_t{0});
  for (const std::uint64_t groups : kernel.groups) row.cells.push_back(share_text(groups, total));
  row.cells.push_back(kernel.timed_launches == 0
                          ? "-"
                          : fmt::format("{}{}", is_estimate(kernel) ? "~" : "",
                                        time_text(kernel.estimated_time())));
  row.cells.push_back(bytes_text(kernel.bytes_moved));
  row.cells.push_back(join(kernel.merges(), ", "));
  if (profiled) return row;
  if (kernel.fused_launches != 0)
    row.notes.push_back(fmt::format("fused: {} of {}", kernel.fused_launches, kernel.launches));
  if (kernel.specialized_launches != 0)
    row.notes.push_back(fmt::format(
        "specialised: {} of {}{}{}", kernel.specialized_launches, kernel.launches,
        kernel.speedup == 0 ? "" : fmt::format(", at {:.2f}x the speed", kernel.speedup),
        kernel.variant.empty() ? "" : " (" + printable(kernel.variant, widest_variant) + ')'));
  if (!kernel.reason.empty()) row.notes.push_back("not split: " + printable(kernel.reason));
  if (!kernel.choice.empty() && kernel.choice != kernel.reason)
    row.notes.push_back("auto: " + printable(kernel.choice));
  if (kernel.mismatches != 0)
    row.notes.push_back(fmt::format("MISMATCH in {} of {}", kernel.mismatches,
                                    counted(kernel.verified_launches, "launch", "launches")));
  return row;
}

std::string aligned(const std::vector<SummaryRow> &rows) {
  std::vector<std::size_t> widths(rows[0].cells.size() - 1);
  for (const SummaryRow &row : rows)
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], character_count(row.cells[i]));
  std::string text;
  for (const SummaryRow &row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - character_count(row.cells[i]), ' ');
      text += "  " + (i == 0 ? row.cells[i] + padding : padding + row.cells[i]);
    }
    text += row.cells.back().empty() ? "\n" : "  " + row.cells.back() + '\n';
    for (const std::string &note : row.notes) text += "    " + note + '\n';
  }
  return text;
}

std::string verdict(const KernelRecord &all, bool verifying) {
  const bool variants = all.specialized_launches != 0;
  const std::string kind = variants ? "split or specialised " : "split ";
  const std::string compared = counted(all.verified_launches, kind + "launch", kind + "launches");
  const char *reference = variants ? "the general kernel on one device" : "a run on one device";
  if (all.mismatches != 0)
    return fmt::format("clcl: verification FAILED: {} of {} differed from {}\n", all.mismatches,
                       compared, reference);
  if (all.verified_launches != 0)
    return fmt::format("clcl: verified: {} agreed with {}\n", compared, reference);
  return verifying ? "clcl: nothing was verified, since no launch was split\n" : "";
}

} // namespace

std::string summary_text(const Recording &recording, bool verifying) {
  std::vector<const KernelRecord *> kernels;
  KernelRecord all;
  for (const KernelRecord &kernel : recording.kernels) {
    if (kernel.launches == 0) continue;
    kernels.push_back(&kernel);
    for (const auto &[name, counter] : kernel_counters) all.*counter += kernel.*counter;
  }
  if (kernels.empty()) return {};
  std::ranges::stable_sort(kernels, std::greater{}, &KernelRecord::estimated_time);

  std::string text =
      fmt::format("clcl: {} of {}{}, {} moved\n", counted(all.launches, "launch", "launches"),
                  counted(kernels.size(), "kernel", "kernels"),
                  recording.profiled ? "" : fmt::format(", {} split", all.split_launches),
                  bytes_text(recording.bytes_moved));
  for (std::size_t i = 0; i < recording.devices.size(); ++i)
    text += fmt::format("  dev {}: {}\n", recording.device_number(i),
                        printable(recording.devices[i].name));

  std::vector<SummaryRow> rows{heading_row(recording)};
  bool estimates = false;
  std::size_t others = 0;
  Time others_time = 0;
  for (const KernelRecord *kernel : kernels) {
    if (rows.size() <= most_kernels || kernel->mismatches != 0) {
      rows.push_back(kernel_row(*kernel, recording.profiled));
      estimates = estimates || is_estimate(*kernel);
    } else {
      ++others;
      others_time += kernel->estimated_time();
    }
  }
  text += aligned(rows);
  if (others != 0)
    text += fmt::format("  and {} taking {}; --report lists all\n",
                        counted(others, "more kernel", "more kernels"), time_text(others_time));
  if (estimates) text += "  ~ estimated from the launches that were timed\n";
  return text + verdict(all, verifying && !recording.profiled);
}

} // namespace clcl::exec
