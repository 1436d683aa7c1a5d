// RUN: clcl-rewrite %s -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl
// RUN: FileCheck %s --check-prefix=JSON < %t.json
// RUN: clcl-rewrite fuse %s:k %s:k -o - | FileCheck %s --check-prefix=FUSED

// The program's version gets a name that no driver has. The built-in's other versions stay.
// CHECK: int [[MAD:clcl_overload[0-9]+_mad24]](int a, int b, int c) {
// CHECK-SAME: return mad24((uint)a,
__attribute__((overloadable)) int mad24(int a, int b, int c) { return mad24((uint)a, 2U, 3U) + b; }
// A function that is no overload takes every call of its name.
// CHECK: static long [[MUL:clcl_overload[0-9]+_mul24]](long a, long b) { return "mul24"[0]; }
static long mul24(long a, long b) { return __func__[0]; }

// CHECK: p[0] = [[MAD]](n, n, n) + [[MUL]](1L, 2L) + [[MUL]](n, n);
// FUSED: p[0] = clcl_a_mad24(n, n, n) + clcl_a_mul24(1L, 2L) + clcl_a_mul24(n, n);
kernel void k(global int *p, int n) { p[0] = mad24(n, n, n) + mul24(1L, 2L) + mul24(n, n); }

// JSON: "name": "early"
// JSON: a built-in that the program defines later is called at {{.*}}:[[@LINE+1]]
kernel void early(global int *p) { p[0] = hadd(p[1], p[2]); }
__attribute__((overloadable)) int hadd(int a, int b) { return a; }
