#include "exec/output/summary.hpp"

#include "exec/output/wording.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <numeric>

namespace clcl::exec {
namespace {

constexpr std::size_t most_kernels = 12, most_refusals = 6;
constexpr std::size_t widest_kernel_name = 40, widest_variant = 70;

bool is_estimate(const KernelRecord &kernel) {
  return kernel.timed_launches != 0 && kernel.timed_launches < kernel.launches;
}

std::string share_text(std::uint64_t part, std::uint64_t total) {
  if (part == 0) return "-";
  const double percent = 100 * double(part) / double(total);
  if (percent < 1) return "<1%";
  return percent > 99 && part != total ? ">99%" : fmt::format("{:.0f}%", percent);
}

TableRow heading_row(const Recording &recording) {
  TableRow row{{"kernel", recording.profiled ? "launches" : "split"}};
  for (std::size_t i = 0; i < recording.devices.size(); ++i)
    row.cells.push_back(fmt::format("dev {}", recording.device_number(i)));
  row.cells.insert(row.cells.end(), {"time", "moved", recording.profiled ? "" : "merges"});
  return row;
}

TableRow kernel_row(const KernelRecord &kernel, bool profiled) {
  TableRow row{{printable(kernel.name, widest_kernel_name),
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

std::string without_launches(const Recording &recording) {
  if (recording.devices.empty())
    return "clcl: no kernel was launched: the program looked at the devices, but made no context\n";
  if (recording.build_time == 0 && recording.bytes_moved == 0)
    return "clcl: no kernel was launched: the program made a context, but built nothing\n";
  return fmt::format("clcl: no kernel was launched; {} in transfers, {} in builds\n",
                     transfer_time_text(recording), time_text(recording.build_time));
}

} // namespace

std::string kernel_time_text(const Recording &recording) {
  return fmt::format("{}{}", recording.kernel_time_is_estimate() ? "~" : "",
                     time_text(recording.all_kernels().timed));
}

std::string transfer_time_text(const Recording &recording) {
  return fmt::format("{}{}", recording.untimed_bytes != 0 ? ">" : "",
                     time_text(recording.transfer_time));
}

std::string untimed_note(const Recording &recording) {
  if (recording.untimed_bytes == 0) return {};
  return fmt::format("  > without {} that moved behind other work; --trace times all transfers\n",
                     bytes_text(recording.untimed_bytes));
}

std::string refusal_lines(const Recording &recording) {
  std::vector<RefusalRecord> refusals = recording.refusals;
  // Programs ask for what a device may not know, and mostly go on without it.
  std::ranges::stable_partition(
      refusals, [](const RefusalRecord &refusal) { return !refusal.call.ends_with("Info"); });
  std::string text;
  for (std::size_t i = 0; i < std::min(refusals.size(), most_refusals); ++i) {
    const auto &[call, error, count] = refusals[i];
    const bool device = error.starts_with("CL_DEVICE_NOT_") || call == "clCreateSubDevices";
    text += fmt::format("  refused a {}: {} returned {}{}\n", device ? "device" : "call",
                        printable(call), printable(error),
                        count == 1 ? "" : fmt::format(", {} times", count));
  }
  if (refusals.size() > most_refusals)
    text += fmt::format("  and {} of refusal; --report lists all\n",
                        counted(refusals.size() - most_refusals, "more kind", "more kinds"));
  return text;
}

std::string summary_text(const Recording &recording, bool verifying) {
  std::vector<const KernelRecord *> kernels;
  for (const KernelRecord &kernel : recording.kernels)
    if (kernel.launches != 0) kernels.push_back(&kernel);
  if (kernels.empty()) return without_launches(recording) + refusal_lines(recording);
  const KernelRecord all = recording.all_kernels();
  std::ranges::stable_sort(kernels, std::greater{}, &KernelRecord::estimated_time);

  std::string text = fmt::format("clcl: {} in kernels, {} in transfers, {} in builds\n",
                                 kernel_time_text(recording), transfer_time_text(recording),
                                 time_text(recording.build_time));
  text += refusal_lines(recording);
  text += fmt::format("  {} of {}{}, {} moved\n", counted(all.launches, "launch", "launches"),
                      counted(kernels.size(), "kernel", "kernels"),
                      recording.profiled ? "" : fmt::format(", {} split", all.split_launches),
                      bytes_text(recording.bytes_moved));
  for (std::size_t i = 0; i < recording.devices.size(); ++i)
    text += fmt::format("  dev {}: {}\n", recording.device_number(i),
                        printable(recording.devices[i].name));

  std::vector<TableRow> rows{heading_row(recording)};
  std::size_t others = 0;
  Time others_time = 0;
  for (const KernelRecord *kernel : kernels) {
    if (rows.size() <= most_kernels || kernel->mismatches != 0) {
      rows.push_back(kernel_row(*kernel, recording.profiled));
    } else {
      ++others;
      others_time += kernel->estimated_time();
    }
  }
  text += aligned(rows);
  if (others != 0)
    text += fmt::format("  and {} taking {}; --report lists all\n",
                        counted(others, "more kernel", "more kernels"), time_text(others_time));
  if (recording.kernel_time_is_estimate())
    text += "  ~ estimated from the launches that were timed\n";
  return text + untimed_note(recording) + verdict(all, verifying && !recording.profiled);
}

} // namespace clcl::exec
