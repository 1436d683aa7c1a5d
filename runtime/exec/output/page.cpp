#include "exec/output/serialization.hpp"
#include "exec/output/traces.hpp"

namespace clcl::exec {

std::string timeline_page(const Recording &recording) {
  constexpr std::string_view placeholder = "RECORDING";
  std::string page =
#include "page_text.inc"
      ;
  return page.replace(page.find(placeholder), placeholder.size(), embedded_recording(recording));
}

} // namespace clcl::exec
