// What the user sees: the progress and the picture.
#pragma once

#include "scan.hpp"

#include <filesystem>

namespace osem {

/// Redraws a bar if standard error is a terminal. Otherwise it prints a line for each tenth.
void show_progress(std::size_t done, std::size_t total);

/// Throws if `write_slice` is bound to fail, so that no reconstruction is wasted.
void require_writable(const std::filesystem::path &path);

/// Writes the middle slice across the scanner's axis as a PGM file, with its greatest value white.
/// A failure leaves an older file as it was.
void write_slice(const std::filesystem::path &path, std::span<const float> image, const Size &size);

} // namespace osem
