// The bytes that an access sweeps as its variables run through their ranges.
#pragma once

#include "metadata/affine.hpp"
#include "metadata/region.hpp"

namespace clcl::metadata {

struct Swept {
  Region bytes; ///< Errs on the large side.
  bool exact;   ///< Each byte is touched at some point of the space that really occurs.
};

/// The `size` bytes from `offset` on, at all points of `space`, clipped to a buffer of `limit`
/// bytes. Patterns too intricate to be cheap have their gaps filled.
Swept sweep(const Space &space, const Form &offset, std::uint64_t size, std::uint64_t limit);

/// Which way a union may err where the exact one would cost a step for each stripe.
enum class Rounding : std::uint8_t { Outwards, Inwards };

void unite(Region &region, const Region &more, Rounding rounding);

} // namespace clcl::metadata
