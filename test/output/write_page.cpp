// usage: test-output-page ROUNDS [DROPPED_EVENTS]
// Prints the page of a made-up recording with hostile names.
#include "exec/output/traces.hpp"
#include "sample.hpp"

#include <cstdio>

int main(int argc, char **argv) {
  using namespace clcl;
  if (argc < 2) return 2;
  exec::Recording recording =
      test::sample_recording(test::hostile_name, std::stoul(argv[1]), test::hostile_name);
  recording.kernel("tally").reason = test::hostile_name;
  if (argc > 2) recording.dropped_events = std::stoul(argv[2]);
  return std::fputs(exec::timeline_page(recording).c_str(), stdout) < 0 ? 1 : 0;
}
