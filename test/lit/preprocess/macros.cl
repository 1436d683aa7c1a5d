// RUN: clcl-rewrite %s -DCOUNT=4 -DGONE -UGONE -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl

#if defined __SPIR__ || defined __clang__ || defined __x86_64__ || defined GONE
#error a vendor's or processor's macro is defined
#endif
#if INT_MAX != 2147483647 || CHAR_MIN != -128 || FLT_MANT_DIG != 24 || !defined as_int
#error OpenCL's macros have no values
#endif

#define JOIN(a, b) a##b
#define BITS(type, x) JOIN(as_, type)(x)
#define SUFFIXED(x) JOIN(x, f)
#define MINUS -
#define UNROLLED _Pragma("unroll 2") for
#define FILL(type) kernel void fill_##type(global type *p) { p[get_group_id(0)] = 0; }

// CHECK: #pragma OPENCL EXTENSION cl_khr_fp64 : enable
// CHECK-NEXT: #pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

// CHECK: kernel void fill_half(global half *p, {{.*}} p[clcl_get_group_id(0, clcl_first_group)] = 0; }
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
FILL(half)

kernel void values(global float *p) {
  // CHECK: barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  // CHECK: p[0] = as_int(FLT_MAX) - -INT_MAX + FP_ILOGB0 + {{[^ ]+}}f;
  p[0] = BITS(int, FLT_MAX) MINUS-INT_MAX + FP_ILOGB0 + SUFFIXED(M_PI);
  // CHECK: #pragma unroll 4
#pragma unroll COUNT
  for (int i = 0; i < 8; ++i)
    // CHECK: #pragma unroll 2
    // CHECK-NEXT: #line [[@LINE+2]]
    // CHECK-NEXT: for (int j
    UNROLLED (int j = 0; j < 8; ++j) p[i] += j;
  // CHECK: #undef M_E
  // CHECK: float M_E = 5 + (float)0 * NAN;
#undef M_E
#pragma clang diagnostic ignored "-Wmacro-redefined"
#define INT_MAX 5
  float M_E = INT_MAX + (float)0 * NAN;
}

// CHECK: #undef mix
// CHECK-NOT: #undef
#undef mix
#undef JOIN
