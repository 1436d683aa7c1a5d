/* The calls that `clcl-rewrite spread` generates for `#pragma omp target spread`.
 *
 *   ClclSpread *spread = clcl_spread_begin(&loop, iterations, NULL, 0, 4, NULL);
 *   clcl_spread_value(spread, &scale, sizeof scale);
 *   clcl_spread_array(spread, "A", A, sizeof A[0], ClclSpreadTo);
 *   while (clcl_spread_next(spread, &start, &size))
 *     clcl_spread_section(spread, 0, start - 1, size + 2);
 *   clcl_spread_end(spread);
 *
 * Iterations are numbered from 0, whatever the loop's bounds and step. The kernel has one work-item
 * an iteration. Its parameters are `first` and `count`, and then, in the order of the calls, one
 * for each value and two for each array:
 *
 *   kernel void f(long first, long count, float scale, global float *a_part, long a_first) {
 *     if ((long)((get_group_id(0) + 1) * get_local_size(0)) > count &&
 *         (long)get_global_id(0) >= count) return;
 *     const long iteration = first + (long)get_global_id(0);
 *     global float *A = a_part - a_first;
 *
 * The guard's first half changes nothing, but lets a CPU's compiler vectorise the full groups.
 *
 * - Threads. Any thread may make these calls, but only one at a time for a `ClclSpread` or a
 *   `ClclSpreadRegion`.
 *
 * - Errors. No call returns one. A fault is printed as "FILE:LINE: error: ...", and ends the
 * program with status 1.
 *
 * - Ownership. Values, names and device lists are copied. Arrays are borrowed until the loop is
 *   complete or the region is left.
 *
 * This header includes none of the system's, so it can precede a file's feature test macros. */
#ifndef CLCL_SPREAD_H
#define CLCL_SPREAD_H

#include <clcl/version.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct ClclSpread ClclSpread;
typedef struct ClclSpreadRegion ClclSpreadRegion;

typedef enum ClclSpreadSchedule {
  /* Chunks go round the devices in the order of their list. Without a size, each gets one. */
  ClclSpreadStatic,
  ClclSpreadDynamic,
  ClclSpreadGuided,
  ClclSpreadAuto,
  ClclSpreadUser,
  /* No clause: CLCL_SCHEDULE if it is set, and else static. */
  ClclSpreadDefault
} ClclSpreadSchedule;

/* A user's schedule. It is called for one chunk after another before the loop starts, and returns
 * the size of the one that begins at iteration `first`; more than `remaining` means the rest.
 * `*device` is -1, for whichever device is free, or may be set to a position in the device list. */
typedef long (*ClclSpreadCut)(long first, long remaining, int devices, int *device);

enum {
  /* The loop completes by the next clcl_spread_wait(). Each chunk waits only for the chunks of
   * earlier loops whose sections overlap its own where one of the two writes. That covers all that
   * a `depend` clause can ask of two such loops, so its sections are not passed. */
  ClclSpreadNowait = 1,
  /* It has `depend`. Without ClclSpreadNowait, earlier loops complete before it returns. */
  ClclSpreadDepend = 2
};

/* What is known of a loop at compile time. It and its texts must last until the loop is complete.
 * A schedule or flag that the library does not know is an error, so a later version can announce
 * further members with a flag. */
typedef struct ClclSpreadLoop {
  const char *file;
  int line;
  /* As in ClclSource. With a null `metadata`, `text` is rewritten at run time. */
  const char *text;
  const char *metadata;
  const char *options; /* Build options, or null. */
  const char *kernel;
  ClclSpreadSchedule schedule;
  int flags;
} ClclSpreadLoop;

/* In a device list, beside numbers from 0, which count the devices that CLCL_DEVICES selects. A
 * class stands for all of its devices, and must have one. */
enum { ClclSpreadCpu = -101, ClclSpreadGpu = -102, ClclSpreadAccelerator = -103 };

/* An array's direction. Data without ClclSpreadFrom is never changed on the host, and elements that
 * no iteration writes keep their values. */
enum {
  ClclSpreadAlloc = 0,
  ClclSpreadTo = 1,
  ClclSpreadFrom = 2,
  ClclSpreadToFrom = 3,
  /* Added to a direction if the kernel's footprints stand for the array's sections. If its size is
   * known, clcl_spread_section() gives all of the array. Otherwise a data region that has the array
   * bounds it, or else all that the loop may use must be readable; of that, only changed bytes come
   * back. */
  ClclSpreadInfer = 4,
  /* Added to ClclSpreadInfer if the array may go on past its size, which then counts only where
   * there is no other bound. */
  ClclSpreadOpenEnded = 8
};

/* No `devices` means those of a data region that has an array of the loop, or else all. `chunk` is
 * in iterations, or 0 if none was given. `cut` is for ClclSpreadUser. With `iterations` of 0 or
 * less, nothing runs. */
ClclSpread *clcl_spread_begin(const ClclSpreadLoop *clcl_loop, long clcl_iterations,
                              const int *clcl_devices, int clcl_device_count, long clcl_chunk,
                              ClclSpreadCut clcl_cut);

/* The next kernel argument: a scalar or a struct, which is fetched as by clcl_spread_fetch() and
 * copied at once. A null `value` gives zeros. */
void clcl_spread_value(ClclSpread *clcl_spread, const void *clcl_value, unsigned long clcl_size);

/* The next two kernel arguments: a pointer to some element of the array, and that element's index.
 * `base` is the address of element 0, which need not exist. `name` is for messages. Arrays may
 * overlap. Nothing on the host is touched below the lowest section or above the highest. */
void clcl_spread_array(ClclSpread *clcl_spread, const char *clcl_name, const void *clcl_base,
                       unsigned long clcl_element_size, int clcl_direction);

/* After all arguments: gives the next chunk's first iteration and size, or returns 0. Call it until
 * it does. Under `auto`, the chunks that run may be cut otherwise. */
int clcl_spread_next(ClclSpread *clcl_spread, long *clcl_first, long *clcl_size);

/* Gives an array's section, in elements, for the chunk that clcl_spread_next() has just given.
 * Arrays count from 0, and values do not count. Several sections of one array are joined. */
void clcl_spread_section(ClclSpread *clcl_spread, int clcl_array, long clcl_lower,
                         long clcl_length);

/* Runs the loop and frees `spread`. */
void clcl_spread_end(ClclSpread *clcl_spread);

/* Completes the `nowait` loops that any thread has started so far. The rewriter calls it at
 * `taskwait` and the like; code that it does not see has to call it by hand. */
void clcl_spread_wait(void);

/* Lets the host read what loops have stored in these bytes. It completes the `nowait` loops that
 * may write them, and copies them from a data region, which undoes that at its end unless they have
 * ClclSpreadFrom. A null `address` with the largest size stands for all memory. */
void clcl_spread_fetch(const void *clcl_address, unsigned long clcl_size);

/* `target data spread`: until the region is left, loops find its sections on the devices and leave
 * them there, whatever their own directions say. Each device gets what its chunks need, when they
 * need it. Regions may nest. Leaving completes the loops that use the data, and frees `region`. */
ClclSpreadRegion *clcl_spread_enter(const char *clcl_file, int clcl_line, const int *clcl_devices,
                                    int clcl_device_count);
void clcl_spread_map(ClclSpreadRegion *clcl_region, const char *clcl_name, const void *clcl_base,
                     unsigned long clcl_element_size, long clcl_lower, long clcl_length,
                     int clcl_direction);
void clcl_spread_leave(ClclSpreadRegion *clcl_region);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
