/* The version of clcl's headers.
 *
 * A program that compiles with one version compiles with the later ones. The C structs keep their
 * layout, and new abilities come as new calls and flags. C++ structs may gain members at their end,
 * with defaults, so a C++ program has to be compiled again for a new minor version. Nothing in
 * `clcl::detail` is part of the interface. */
#ifndef CLCL_VERSION_H
#define CLCL_VERSION_H

#define CLCL_VERSION_MAJOR 0
#define CLCL_VERSION_MINOR 1
#define CLCL_VERSION_PATCH 0

/* For comparisons, also in `#if`: CLCL_VERSION_NUMBER >= CLCL_MAKE_VERSION(0, 1, 0). */
#define CLCL_MAKE_VERSION(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))
#define CLCL_VERSION_NUMBER                                                                        \
  CLCL_MAKE_VERSION(CLCL_VERSION_MAJOR, CLCL_VERSION_MINOR, CLCL_VERSION_PATCH)

#endif
