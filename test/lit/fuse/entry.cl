// RUN: clcl-rewrite fuse %s:tile %s:plain -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl
// RUN: FileCheck %s --check-prefix=JSON < %t.json
// RUN: clcl-rewrite fuse %s:tile %s:plain -o - | diff - %t.cl
// RUN: clcl-rewrite fuse %s:tile %s:tile -cl-std=CL1.1 -o %t.cl && %compile -cl-std=CL1.1 %t.cl
// RUN: FileCheck %s --check-prefix=TWICE < %t.json

// CHECK-NOT: unused
kernel void unused(global int *p) {
#pragma OPENCL FP_CONTRACT OFF
  local int words[9];
}

// CHECK: size_t clcl_a_row(__private const clcl_Item *clcl_item);
size_t row(void);
// CHECK: float clcl_a_twice(float x) { return 2 * x; }
float twice(float x) { return 2 * x; }
// CHECK: size_t clcl_a_row(__private const clcl_Item *clcl_item) { return clcl_get_global_id(1, clcl_item); }
size_t row(void) { return get_global_id(1); }

// CHECK:      constant float clcl_constant_a3_weights[2] = {1, 2};
// CHECK-NEXT: #line [[# @LINE + 7]]
// CHECK-NEXT: __attribute__((always_inline)) __attribute__((, ))
// CHECK-NEXT: void clcl_a_tile(global float * out, const int n, __private const clcl_Item *clcl_item) {
// CHECK-NEXT:   local char (*flag) = clcl_item->slot1, *alias = &(*flag);
// CHECK-NEXT:   local float4 (*words)[8] = clcl_item->slot0;
// CHECK:        out[clcl_a_row(clcl_item)] =
// CHECK-SAME:   sizeof (*words)
__attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4)))
kernel void tile(global float *restrict out, const int n) {
  local char flag, *alias = &flag;
  local float4 words[8];
  constant float weights[2] = {1, 2};
  barrier(CLK_LOCAL_MEM_FENCE);
  out[row()] = twice(weights[n]) + sizeof words + *alias;
}

// CHECK: void clcl_b_plain(read_only image2d_t picture, sampler_t sampler, global float4 *out) {
kernel_exec(1, int) void plain(read_only image2d_t picture, sampler_t sampler, global float4 *out) {
  *out = read_imagef(picture, sampler, (int2)(0));
}

// CHECK:      __kernel void clcl_fused(
// CHECK-NEXT:   global float *restrict clcl_arg_a_out,
// CHECK-NEXT:   const int clcl_arg_a_n,
// CHECK-NEXT:   uint4 clcl_groups_a, uint4 clcl_size_a, ulong4 clcl_offset_a,
// CHECK-NEXT:   read_only image2d_t clcl_arg_b_picture,
// CHECK:        uint clcl_share, uint clcl_period) {
// CHECK:        __local uchar clcl_slot0[128] __attribute__((aligned(16)));
// CHECK:        if (clcl_turn < clcl_share) {
// CHECK:          clcl_item.group =
// CHECK-NEXT:     clcl_a_tile(clcl_arg_a_out, clcl_arg_a_n, &clcl_item);
// CHECK-NEXT:     barrier(CLK_LOCAL_MEM_FENCE);
// CHECK:          if (clcl_item.id.z < clcl_size_b.z)
// CHECK-NEXT:       clcl_b_plain(clcl_arg_b_picture, clcl_arg_b_sampler, clcl_arg_b_out);
// CHECK-NOT:      barrier
// CHECK:      __kernel void clcl_fused_once(
// CHECK:        } while (0);

// JSON:      "version": 1,
// JSON:      "kernel": "clcl_fused",
// JSON-NEXT: "local_bytes": 129,
// JSON:      "kernel": "tile",
// JSON:      "required_local_size": [4,2,1],
// JSON-NEXT: "synchronises": true,
// JSON:      "kernel": "plain",
// JSON:      "synchronises": false,

// The two kernels' variables share their memory.
// TWICE: "local_bytes": 129,
