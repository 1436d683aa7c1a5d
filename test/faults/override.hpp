#pragma once

#include "support/drivers.hpp"

#include <functional>
#include <utility>

namespace clcl::test {

template <auto Slot, class Function = std::remove_cvref_t<decltype(cl_icd_dispatch().*Slot)>>
class Override;

/// Replaces one function of a device's driver for as long as it lives. There can be one for each
/// slot, and it must outlive the contexts that call it.
template <auto Slot, class Result, class... Parameters>
class Override<Slot, Result (*)(Parameters...)> {
public:
  using Real = Result (*)(Parameters...);

  /// `replacement` gets the driver's own function before the call's arguments.
  Override(cl_device_id device, std::function<Result(Real, Parameters...)> replacement)
      : table_(open_dispatch_table(device)), real_(table_.*Slot),
        replacement_(std::move(replacement)) {
    current = this;
    table_.*Slot = [](Parameters... arguments) {
      return current->replacement_(current->real_, arguments...);
    };
  }
  ~Override() { table_.*Slot = real_; }
  Override(const Override &) = delete;
  Override &operator=(const Override &) = delete;

private:
  static inline Override *current = nullptr;
  cl_icd_dispatch &table_;
  Real real_;
  std::function<Result(Real, Parameters...)> replacement_;
};

} // namespace clcl::test
