/* clcl's C interface.
 *
 * Order:     calls take effect in the order in which they are made. A launch may return before its
 *            work is done; a read waits for it.
 * Errors:    a call returns CL_SUCCESS or an OpenCL error code, and clcl_last_error() then names
 * the cause. A launch that fails after it has returned fails a later call. Ownership: the caller
 * releases each handle once, in any order, since buffers and kernels keep their context alive. A
 * failed create call gives a null handle. No call keeps a pointer that it was given. Threads:   any
 * threads may use a handle at the same time, until one releases it. */
#ifndef CLCL_CLCL_H
#define CLCL_CLCL_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>
#include <clcl/version.h>

#define CLCL_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ClclContext ClclContext;
typedef struct ClclKernel ClclKernel;
typedef struct ClclBuffer ClclBuffer;

/* A kernel file. add_balanced_kernel() generates these with both texts. With a null `metadata`,
 * `text` is ordinary OpenCL C, which is rewritten at run time. */
typedef struct ClclSource {
  const char *text;
  const char *metadata;
  /* Null, or outputs of `clcl-rewrite fuse --split-inputs` that involve this file, up to one with a
   * null `text`. */
  const struct ClclSource *fused;
} ClclSource;

/* One kernel argument: {buffer}, {NULL, &value, sizeof value}, local memory as {NULL, NULL, bytes},
 * or a null pointer as {NULL}. */
typedef struct ClclArgument {
  ClclBuffer *buffer;
  const void *value;
  size_t size;
} ClclArgument;

/* The index space of a launch. With all of `local` zero, clcl chooses the work-group size. */
typedef struct ClclRange {
  unsigned dimensions;
  size_t global[3];
  size_t local[3];
  size_t offset[3];
} ClclRange;

/* `devices` is a list such as "0,2" or "gpu", numbered as by `clcl devices`. Null means
 * CLCL_DEVICES, or else all devices. */
CLCL_EXPORT cl_int clcl_create_context(const char *devices, ClclContext **context);

/* `options` are build options as for clBuildProgram, or null. */
CLCL_EXPORT cl_int clcl_create_kernel(ClclContext *context, const ClclSource *source,
                                      const char *options, const char *name, ClclKernel **kernel);

/* The buffer starts as a copy of `data`, or undefined if that is null. */
CLCL_EXPORT cl_int clcl_create_buffer(ClclContext *context, size_t size, const void *data,
                                      ClclBuffer **buffer);

/* Both have finished with `data` when they return. Offsets and sizes are in bytes. */
CLCL_EXPORT cl_int clcl_read_buffer(ClclBuffer *buffer, size_t offset, size_t size, void *data);
CLCL_EXPORT cl_int clcl_write_buffer(ClclBuffer *buffer, size_t offset, size_t size,
                                     const void *data);

/* `schedule` is NAME[,CHUNK], such as "dynamic,8". Null means CLCL_SCHEDULE, or else "auto". */
CLCL_EXPORT cl_int clcl_run_kernel(ClclKernel *kernel, const ClclRange *range,
                                   const ClclArgument *arguments, size_t argument_count,
                                   const char *schedule);

/* Releasing null does nothing. */
CLCL_EXPORT cl_int clcl_release_buffer(ClclBuffer *buffer);
CLCL_EXPORT cl_int clcl_release_kernel(ClclKernel *kernel);
CLCL_EXPORT cl_int clcl_release_context(ClclContext *context);

/* The message of the calling thread's last failed call. Valid until its next failed call. */
CLCL_EXPORT const char *clcl_last_error(void);

/* The CLCL_VERSION_NUMBER of the library that is running. */
CLCL_EXPORT int clcl_version(void);

#ifdef __cplusplus
}
#endif

#endif
