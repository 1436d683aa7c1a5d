// RUN: clcl-rewrite %s -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl
// RUN: clcl-rewrite %t.cl -o %t.again.cl && %compile %t.again.cl

// OpenCL C 1.2 has no such built-in, but a driver may.
// CHECK: size_t clcl2_overload0_get_global_linear_id(ulong4 clcl2_first_group, ulong4 clcl2_offset) {
size_t get_global_linear_id(void) { return get_global_id(0); }

// CHECK: static int clcl2_overload1_get_num_groups(int x) { return x; }
static int get_num_groups(int x) { return x; }

kernel void clcl_pick(global int *clcl_offset, int clcl1_groups) {
  int get_local_size = 1, get_group_id = 2;
  // CHECK: clcl_offset[clcl2_overload0_get_global_linear_id(clcl2_first_group, clcl2_offset)] = clcl2_overload1_get_num_groups(get_group_id);
  clcl_offset[get_global_linear_id()] = get_num_groups(get_group_id);
  // CHECK: clcl_offset[clcl2_get_global_size(0, clcl2_groups)] = get_local_size + sizeof "get_global_id(0)";
  clcl_offset[get_global_size(0)] = get_local_size + sizeof "get_global_id(0)";
}
