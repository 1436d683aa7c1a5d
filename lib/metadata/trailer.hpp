// The comment at the end of a split source, by which the text alone is enough to run it:
//
//   // clcl-metadata 1 describes the text above. To change that text, run clcl-rewrite again.
//   // BASE64...
//   // clcl-metadata-end DIGEST
//
// The base64 holds fields that each end with a zero byte: the metadata's JSON, then one for each of
// the `Identifiers`, as NAME or NAME=DEFINITION. No text of the user's can thus end the comment.
#pragma once

#include "metadata/program.hpp"

#include <map>
#include <string_view>

namespace clcl::metadata {

/// How the first line of every split source begins, in all releases.
inline constexpr std::string_view split_heading =
    "// Written by clcl-rewrite. The runtime sets the parameters that start with ";

/// Every identifier that the preprocessor met in a source, with the macro that it was before the
/// source's first line, if any: all that follows the name in its `#define`, such as " 16". A macro
/// of another name could not have changed the source.
using Identifiers = std::map<std::string, std::optional<std::string>, std::less<>>;

/// The trailer for a split source, whose `source_digest` does not cover it. `json` is its metadata.
std::string make_trailer(std::string_view json, const Identifiers &identifiers);

/// `text` as the rewriter made it for the digest: without a byte order mark, the carriage returns
/// of line ends, and a trailer at its very end.
std::string digested_text(std::string_view text);

/// A split source that was found in a longer text. All three texts end their lines with LF.
struct CarriedSource {
  std::string before;
  std::string text; ///< Exactly what `metadata` describes.
  std::string after;
  Program metadata;
  Identifiers identifiers;
};

/// The first split source in `text` that has a trailer, if any. Throws `FormatError` if that source
/// or its trailer has been changed, or comes from a later release.
std::optional<CarriedSource> find_carried_source(std::string_view text);

/// Every offset into the program's source, for moving them along with the text.
std::vector<std::uint64_t *> offsets_of(Program &program);

} // namespace clcl::metadata
