/* A plain OpenCL program that runs on all devices. Its only call into clcl is clcl_platform(). */
#define CL_TARGET_OPENCL_VERSION 120
#include "mandelbrot.clcl.h"

#include <CL/cl.h>
#include <clcl/clcl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIDE 512
#define LIMIT 500

static cl_int steps[SIDE][SIDE];

static void check(cl_int status, const char *call) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "mandelbrot: %s failed with error %d\n", call, status);
  exit(EXIT_FAILURE);
}

static void draw(void) {
  /* In place of clGetPlatformIDs(). This platform's one device is all of the machine's. */
  cl_platform_id platform = clcl_platform();

  cl_int status;
  cl_device_id device;
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "clGetDeviceIDs");
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
                                              0};
  cl_context context = clCreateContext(properties, 1, &device, NULL, NULL, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "clCreateCommandQueue");

  const char *source = mandelbrot_cl.text;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "clCreateProgramWithSource");
  check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "clBuildProgram");
  cl_kernel kernel = clCreateKernel(program, "escape", &status);
  check(status, "clCreateKernel");
  cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof steps, NULL, &status);
  check(status, "clCreateBuffer");

  const cl_int side = SIDE, limit = LIMIT;
  const size_t global[] = {SIDE, SIDE};
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
  check(clSetKernelArg(kernel, 1, sizeof side, &side), "clSetKernelArg");
  check(clSetKernelArg(kernel, 2, sizeof limit, &limit), "clSetKernelArg");
  check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, NULL, 0, NULL, NULL),
        "clEnqueueNDRangeKernel");
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof steps, steps, 0, NULL, NULL),
        "clEnqueueReadBuffer");

  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}

static int escape_on_host(int column, int row) {
  const int real = column * 12288 / SIDE - 8704, imaginary = row * 12288 / SIDE - 6144;
  int x = 0, y = 0, step = 0;
  for (; step < LIMIT && x * x + y * y <= 4 << 24; step++) {
    const int next = (x * x - y * y) / 4096 + real;
    y = x * y / 2048 + imaginary;
    x = next;
  }
  return step;
}

static int answer(const char *flag) {
  if (strcmp(flag, "--version") == 0) return puts("mandelbrot (clcl) " VERSION), 0;
  if (strcmp(flag, "--help") == 0)
    return puts("usage: mandelbrot\n\nComputes the Mandelbrot set on the devices in CLCL_DEVICES, "
                "or on all."),
           0;
  fprintf(stderr, "mandelbrot: unknown argument '%s'; there are --help and --version\n", flag);
  return 2;
}

int main(int argc, char **argv) {
  if (argc > 1) return answer(argv[1]);

  draw();

  for (int row = 0; row < SIDE; row++) {
    for (int column = 0; column < SIDE; column++) {
      if (steps[row][column] != escape_on_host(column, row)) {
        fprintf(stderr, "mandelbrot: pixel (%d, %d) is %d and should be %d\n", column, row,
                steps[row][column], escape_on_host(column, row));
        return EXIT_FAILURE;
      }
    }
  }
  printf("The picture of %d x %d pixels is correct.\n", SIDE, SIDE);
  return EXIT_SUCCESS;
}
