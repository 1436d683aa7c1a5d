/* clcl's C interface. An OpenCL program needs only clcl_platform(). The other calls run kernels on
 * all devices without OpenCL's host interface, and follow four rules:
 *
 * - Order. Calls take effect in the order in which they are made. A launch may return before its
 *   work is done; a read waits for it.
 *
 * - Errors. A call returns CL_SUCCESS or an OpenCL error code, and clcl_last_error() then names the
 *   cause. A launch that fails after it has returned fails a later call.
 *
 * - Ownership. The caller releases each handle once, in any order, since buffers and kernels keep
 *   their context alive. A failed create call gives a null handle. No call keeps a pointer that it
 *   was given.
 *
 * - Threads. Any threads may use a handle at the same time, until one releases it. */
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

/* The OpenCL platform whose one device is all the devices of the machine. Pass it to OpenCL's calls
 * in place of one from clGetPlatformIDs(); it needs neither `clcl run` nor `clcl register`. It is
 * the same in every call and is never released. If clcl is not installed in full, the result is
 * null, and standard error and clcl_last_error() say why. */
CLCL_EXPORT cl_platform_id clcl_platform(void);

/* Devices from any platforms that work together. */
typedef struct ClclContext ClclContext;
/* One kernel, built for a context. It holds no arguments. */
typedef struct ClclKernel ClclKernel;
/* Memory for kernels. Its bytes move between the host and the devices only when needed. */
typedef struct ClclBuffer ClclBuffer;

/* A file of kernels. add_balanced_kernel() generates one for each of its sources. */
typedef struct ClclSource {
  /* OpenCL C, as you wrote it or as clcl-rewrite did. clCreateProgramWithSource() takes either on
   * the platform that clcl_platform() gives. */
  const char *text;
  /* The JSON that clcl-rewrite wrote beside `text`. If it is null, `text` is rewritten at run time,
   * unless it ends with clcl-rewrite's own description. */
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

/* Opens the devices in the list `devices`, such as "0,2" or "gpu", which are numbered as by
 * `clcl devices`. Null means those in the variable CLCL_DEVICES, or else all devices. */
CLCL_EXPORT cl_int clcl_create_context(const char *devices, ClclContext **context);

/* Builds `source` and gives its kernel `name`. `options` are build options as for clBuildProgram(),
 * or null. If the build fails, clcl_last_error() has the log. */
CLCL_EXPORT cl_int clcl_create_kernel(ClclContext *context, const ClclSource *source,
                                      const char *options, const char *name, ClclKernel **kernel);

/* Makes a buffer of `size` bytes that start as a copy of `data`, or undefined if that is null. */
CLCL_EXPORT cl_int clcl_create_buffer(ClclContext *context, size_t size, const void *data,
                                      ClclBuffer **buffer);

/* Copies `size` bytes, from byte `offset` of the buffer on, to `data`. It waits for the launches
 * that write them. */
CLCL_EXPORT cl_int clcl_read_buffer(ClclBuffer *buffer, size_t offset, size_t size, void *data);

/* Copies `size` bytes from `data` into the buffer at byte `offset`. It has finished with `data`
 * when it returns. */
CLCL_EXPORT cl_int clcl_write_buffer(ClclBuffer *buffer, size_t offset, size_t size,
                                     const void *data);

/* Launches the kernel over `range`, with one argument for each of its parameters. `schedule` says
 * how work-groups are handed to devices, as NAME[,CHUNK], such as "dynamic,8". Null means the
 * variable CLCL_SCHEDULE, or else "auto". */
CLCL_EXPORT cl_int clcl_run_kernel(ClclKernel *kernel, const ClclRange *range,
                                   const ClclArgument *arguments, size_t argument_count,
                                   const char *schedule);

/* Each release call ends the use of one handle, and does nothing for null. */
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
