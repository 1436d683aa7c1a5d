// What all skeletons do alike: check a call, build its kernels once, and launch them as the
// distribution says.
#pragma once

#include "plan/regions.hpp"
#include "skeletons/signature.hpp"
#include "skeletons/store.hpp"

#include <list>
#include <map>

namespace clcl::detail {

struct SkeletonState {
  /// All that a program's text depends on, besides the functions.
  using Variant = std::array<std::size_t, 3>;

  /// What has been built for one context.
  struct Site {
    Context context;
    std::vector<skeletons::Signature> signatures; ///< One for each text.
    /// For a layout: the fields of the C++ struct that was last found to agree with it.
    std::map<const skeletons::Layout *, decltype(Type::fields)> agreed = {};
    std::list<std::pair<Variant, std::vector<Kernel>>> programs = {};
    std::array<std::optional<Buffer>, 2> scratch = {};
    std::shared_ptr<Spare> spare = std::make_shared<Spare>();
  };
  struct Text {
    std::string source;
    std::string label; ///< Its file name in diagnostics.
  };

  static SkeletonState &of(const Skeleton &skeleton);
  static const Tuning &tuning(const Skeleton &skeleton) { return skeleton.tuning_; }

  std::string name;
  std::vector<Text> texts;
  exec::Mutex mutex;
  std::list<Site> sites GUARDED_BY(mutex);
};

} // namespace clcl::detail

namespace clcl::skeletons {

using detail::Container;
using detail::Store;
using detail::Type;
using plan::ceil_div;

/// The work-items in a group of a wide kernel.
constexpr std::size_t wide_group = 256;

/// The work-groups of a launch. Devices share the `rows`.
struct Groups {
  std::size_t rows = 1;
  std::size_t height = 1;  ///< Of a group.
  std::size_t columns = 0; ///< 0 for a launch of one dimension.
  std::size_t width = 1;
  /// Fixed shares are multiples of this many rows, so that all skeletons cut at the same elements.
  std::size_t grain = 1;
};

/// Generated OpenCL C. Each `$` in its code becomes a prefix that keeps it clear of users' macros.
class Source {
public:
  Source &code(std::string_view text);
  Source &verbatim(std::string_view text) { return text_ += text, *this; }
  Source &type(std::string_view name, std::string_view users);
  Source &constant(std::string_view name, std::size_t value);
  const std::string &text() const { return text_; }

private:
  std::string text_;
};

/// One call of a skeleton. It holds the skeleton's mutex.
class Call {
public:
  enum class Form : std::uint8_t { Value, Window, Row };
  struct Expected {
    Type type;
    Form form = Form::Value;
  };

  /// `prelude` is code that goes before the user's.
  Call(const detail::Skeleton &skeleton, std::span<const Container *const> inputs,
       std::span<const detail::Extra> extras, std::string prelude = {});
  ~Call();

  const detail::SkeletonState::Text &text(std::size_t i = 0) const { return state_.texts[i]; }
  const Context &context() const { return site_->context; }
  bool has_two_functions() const { return state_.texts.size() == 2; }
  const Signature &signature(std::size_t i = 0) const { return site_->signatures[i]; }
  const Function &function(std::size_t i = 0) const { return signature(i).function; }
  bool wide() const { return wide_; }
  /// Whether one compute unit does all the work.
  bool serial() const { return compute_units_ == 1; }
  const Tuning &tuning() const { return tuning_; }
  [[noreturn]] void fail(cl_int code, const std::string &problem) const;

  /// Throws unless function `i` takes these, and then the extra arguments if it is the first.
  void check(const Type &result, std::span<const Expected> parameters, std::size_t i = 0) const;

  /// Gives `out` a shape and the inputs' distribution, and has `compute` fill its buffer unless it
  /// is empty. An input that is exactly `out` may be overwritten `in_place`.
  void produce(Container &out, std::size_t rows, std::size_t columns, bool in_place,
               const std::function<void(const Container &, const Buffer &)> &compute);
  /// A buffer of `bytes` for intermediate results, which lasts from call to call.
  Buffer scratch(std::size_t slot, std::size_t bytes);

  /// The user's text and these macros: `$function`; `$EXTRAS`, which ends a call's arguments;
  /// `$KERNEL(prefix)(parameters $REST)`, the head of a kernel; and `$ROW`, its row of `Groups`.
  Source source(unsigned dimensions = 1) const;
  /// One kernel for each prefix. `write` is called only for a new variant. No name may start
  /// with another, or Oclgrind counts the local memory of both.
  const std::vector<Kernel> &kernels(const detail::SkeletonState::Variant &variant,
                                     std::initializer_list<std::string_view> prefixes,
                                     const std::function<Source()> &write);
  void launch(const Kernel &kernel, const Groups &groups, std::vector<Argument> arguments);

private:
  /// As `compare_fields`, but only once for types that agree.
  std::string difference(const Layout &layout, const Type &type) const;
  void check_parameter(std::size_t function, std::size_t index, const Expected &expected) const;
  /// Whether the extra argument is one of which each device has to get its own copy.
  bool is_private(std::size_t extra) const;
  bool writes(std::size_t extra) const;
  std::vector<double> shares(const Kernel &kernel) const;

  detail::SkeletonState &state_;
  exec::Lock lock_;
  const Tuning &tuning_;
  std::span<const Container *const> inputs_;
  std::span<const detail::Extra> extras_;
  /// Copies of the extra arguments, since one may be an element that the call overwrites.
  std::vector<std::string> values_;
  std::string prelude_;
  std::size_t devices_ = 0;
  int exceptions_ = std::uncaught_exceptions();
  detail::SkeletonState::Site *site_ = nullptr;
  Distribution distribution_;
  bool wide_ = false;
  unsigned compute_units_ = 0;
};

/// The elements that each group of a narrow kernel takes.
std::size_t narrow_span(std::size_t elements);
/// A power of two that is a multiple of what each group of any wide kernel takes.
std::size_t wide_grain(std::size_t elements);

/// The unsigned type of that many bytes, up to 16.
std::string bits_type(std::size_t bytes);
/// How many elements of each container can move as one value of at most 16 bytes.
std::size_t pack_size(std::span<const Container *const> containers);

} // namespace clcl::skeletons
