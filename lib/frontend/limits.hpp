// How much source the front end takes. docs/reference/rewriter.md lists the limits for users.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace clang {
class ASTConsumer;
class Preprocessor;
class Token;
} // namespace clang

namespace clcl::frontend {

/// The most bytes in one file, and in all together. A file counts each time that it is included.
inline constexpr std::uint64_t most_source_bytes = std::uint64_t{64} << 20;
/// Warnings beyond this number are not shown.
inline constexpr unsigned most_warnings = 100;

/// Has `note_limit` create the file `path`. Call it before any other thread starts.
void set_limit_file(std::string path);

/// Adds a file that was read or looked for to those that `note_limit` lists.
void note_input(std::string path);

/// What a run that ends at a limit owes that to: the source, or the machine's state at the time.
enum class Blame : std::uint8_t { Source, Machine };

/// Tells the program that started this one that a limit, not a mistake in the source, is ending
/// it. Safe in a signal handler.
void note_limit(Blame blame = Blame::Source);

// Clang cannot be interrupted by an exception, and does not stop for a diagnostic. So past a limit,
// the two checks below report it at its place and end the process with status 1.

/// Bounds the includes, macro expansions and tokens of `preprocessor`, and the length of a
/// statement. Clang allows one token watcher, so this shows every token to `watch`, also those in
/// directives.
void limit_preprocessor(clang::Preprocessor &preprocessor,
                        std::function<void(const clang::Token &)> watch);

/// A consumer that bounds the members of structs and unions, which can double at each level.
std::unique_ptr<clang::ASTConsumer> limit_types();

} // namespace clcl::frontend
