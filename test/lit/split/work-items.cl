// RUN: clcl-rewrite %s -o %t.cl && FileCheck %s < %t.cl
// RUN: %ir -O2 %t.cl | FileCheck %s --check-prefix=IR
// RUN: clcl-rewrite %s -cl-std=CL1.1 -o %t.cl && %compile -cl-std=CL1.1 %t.cl
// RUN: clcl-rewrite %s -cl-std=CL1.0 -o %t.cl && %compile -cl-std=CL1.0 %t.cl
// RUN: clcl-rewrite %s -cl-std=CL2.0 -o %t.cl && %compile -cl-std=CL2.0 %t.cl
// RUN: FileCheck %s --check-prefixes=CHECK,LINEAR < %t.cl
// RUN: clcl-rewrite %s -cl-std=CL3.0 -o %t.cl && %compile -cl-std=CL3.0 %t.cl

// CHECK: kernel void ids(global ulong *out, uint d, ulong4 clcl_first_group, ulong4 clcl_groups, ulong4 clcl_offset, long clcl_origin_out) {
kernel void ids(global ulong *out, uint d) {
  // CHECK: out[0] = clcl_get_global_id(0, clcl_first_group, clcl_offset);
  out[0] = get_global_id(0);
  // CHECK: out[1] = clcl_get_group_id(d, clcl_first_group);
  out[1] = get_group_id(d);
  // CHECK: out[2] = clcl_get_num_groups(7, clcl_groups);
  out[2] = get_num_groups(7);
  // CHECK: out[3] = as_ulong(clcl_get_global_size(clcl_get_global_offset(2, clcl_offset), clcl_groups));
  out[3] = as_ulong(get_global_size(get_global_offset(2)));
  // CHECK: out[4] = get_local_id(0) + get_local_size(1) + get_work_dim();
  out[4] = get_local_id(0) + get_local_size(1) + get_work_dim();
#if __OPENCL_C_VERSION__ >= 200
  // LINEAR: out[5] = clcl_get_global_linear_id(clcl_first_group, clcl_groups) + get_enqueued_local_size(0);
  out[5] = get_global_linear_id() + get_enqueued_local_size(0);
#endif
}

// A constant dimension leaves no choice to make at run time.
// IR: define {{.*}}spir_kernel void @folded(
// IR-NOT: {{select|switch|alloca|@clcl_}}
// IR: extractelement <4 x i64> %{{.*}}, i64 1
// IR-NOT: {{select|switch|alloca|@clcl_}}
// IR: ret void
kernel void folded(global ulong *out) { out[get_global_id(1)] = get_global_size(1); }
