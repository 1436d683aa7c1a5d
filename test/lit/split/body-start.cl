// RUN: clcl-rewrite %s -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl
// RUN: clcl-rewrite fuse --split-inputs %t.cl:contract %t.cl:labels -o %t.fused.cl && %compile %t.fused.cl

// Added statements follow what must open a block, and precede what belongs to a loop.
// CHECK: #pragma OPENCL FP_CONTRACT OFF
// CHECK-NEXT: #pragma clang fp reassociate(on)
// CHECK-NEXT: a = (__global void *)
// CHECK-NEXT: #line [[@LINE+5]]
// CHECK-NEXT: #pragma unroll
kernel void contract(global float *a) {
#pragma OPENCL FP_CONTRACT OFF
#pragma clang fp reassociate(on)
#pragma unroll
  for (int i = 0; i < 4; i++) a[i] = a[i] * 3 + 1;
}

#define EXACT _Pragma("STDC FP_CONTRACT OFF")
// CHECK: #pragma STDC FP_CONTRACT OFF
// CHECK-NEXT: const a =
kernel void from_macro(global float *const a) { EXACT local float b[2]; *a = b[0] = *a * 3 + 1; }

// CHECK: __label__ first; __label__ second; a = (__global void *)
kernel void labels(global int *a) {
#pragma OPENCL FP_CONTRACT ON
  __label__ first; __label__ second;
first:
second:
  *a = 1;
}
