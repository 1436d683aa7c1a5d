// RUN: clcl-rewrite %s -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl
// RUN: FileCheck %s --check-prefix=JSON < %t.json

typedef global float *const Fixed;
typedef struct { char tag; double value; } Pair;

// CHECK: long clcl_origin_a, long clcl_origin_b, long clcl_origin_c, long clcl_origin_d) {
// CHECK-SAME: a = (__global void *)((__global char *)a - clcl_origin_a);
// CHECK-SAME: b = (__constant void *)((__constant char *)b - clcl_origin_b);
// CHECK-SAME: c = (__global void *)((__global char *)c - clcl_origin_c);
// CHECK-SAME: d = (__global void *)((__global char *)d - clcl_origin_d);
// JSON: "name": "kinds"
// JSON: {"name":"a","type":"uint*","kind":"global","size":0,"qualifiers":7,"scalar":"uint"}
// JSON-NEXT: {"name":"b","type":"float4*","kind":"constant","size":0,"qualifiers":1,"scalar":"float"}
// JSON-NEXT: {"name":"l","type":"int*","kind":"local"
// JSON-NEXT: {"name":"c","type":"void*","kind":"global"
// JSON-NEXT: {"name":"v","type":"int3","kind":"value","size":16
// JSON-NEXT: {"name":"pair","type":"Pair","kind":"value","size":16
// JSON-NEXT: {"name":"in","type":"image2d_t","kind":"read{{.*}}image"
// JSON-NEXT: {"name":"out","type":"image2d_t","kind":"write{{.*}}image"
// JSON-NEXT: {"name":"s","type":"sampler_t","kind":"sampler"
// JSON-NEXT: {"name":"d","type":"long*","kind":"global"
kernel void kinds(const volatile global unsigned *restrict a, constant float4 *b, local int *l,
                  global void *c, int3 v, Pair pair, image2d_t in, write_only image2d_t out,
                  sampler_t s, global long d[]) {}

// CHECK: kernel void fixed(global int *const clcl_slice_a, Fixed clcl_slice_b, global int clcl_slice_c[const][4],
// CHECK-SAME: __typeof__(&*clcl_slice_a) const a = (__global void *)((__global char *)clcl_slice_a - clcl_origin_a);
// CHECK-SAME: __typeof__(&*clcl_slice_b) const b =
// CHECK-SAME: __typeof__(&*clcl_slice_c) const c =
kernel void fixed(global int *const a, Fixed b, global int c[const][4]) { a[0] = b[0] + c[1][2]; }
