/* usage: plain PLATFORM [FILE]
 * An OpenCL program that knows nothing of clcl. It lists the platforms with their numbers of
 * devices, and checks a kernel on the first device of each one whose name starts with PLATFORM.
 * FILE replaces the source of that kernel. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdio.h>
#include <string.h>

#define COUNT 1024

static int squares_are_right(cl_device_id device, const char *path) {
  static char text[16384];
  const char *source =
      "kernel void square(global int *a) { int i = get_global_id(0); a[i] = i * i; }";
  if (path != NULL) {
    FILE *file = fopen(path, "rb");
    if (file == NULL) return 0;
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    source = text;
  }
  const size_t global = COUNT, local = 64;
  int values[COUNT] = {0};
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof values, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL)) return 0;
  cl_kernel kernel = clCreateKernel(program, "square", NULL);
  if (clSetKernelArg(kernel, 0, sizeof buffer, &buffer) ||
      clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL) ||
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL))
    return 0;
  for (int i = 0; i < COUNT; i++)
    if (values[i] != i * i) return 0;
  return 1;
}

int main(int argc, char **argv) {
  cl_platform_id platforms[16];
  cl_uint count = 0, checked = 0;
  if (argc < 2 || clGetPlatformIDs(16, platforms, &count)) return 1;
  for (cl_uint i = 0; i < count; i++) {
    char name[256];
    cl_device_id device;
    cl_uint devices = 0;
    clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, &devices);
    printf("platform %s: %u\n", name, devices);
    if (strncmp(name, argv[1], strlen(argv[1])) != 0) continue;
    if (!squares_are_right(device, argv[2])) return 1;
    checked++;
  }
  return checked == 0;
}
