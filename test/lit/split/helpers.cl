// RUN: clcl-rewrite %s -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl

// Without this, Clang refuses a callee in parentheses.
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

// Only what needs the launch gets it, and only the part that it needs.
// CHECK: int plain(int x) { return x + get_local_id(0); }
int plain(int x) { return x + get_local_id(0); }

// CHECK: int count(ulong4 clcl_groups);
// CHECK-NEXT: int (count)(ulong4 clcl_groups), scaled(int, ulong4 clcl_groups);
int count();
int (count)(void), scaled(int);

// CHECK: constant int width = sizeof count(clcl_all_groups()) + sizeof get_group_id(0);
constant int width = sizeof count() + sizeof get_group_id(0);

// CHECK: int scaled(int x, ulong4 clcl_groups) { return plain(x) * (count)(clcl_groups); }
int scaled(int x) { return plain(x) * (count)(); }
int count(void) { return get_num_groups(0); }

// The first overload would otherwise turn into the second.
// CHECK: int [[FIRST:clcl_overload[0-9]+_pick]](int x, ulong4 clcl_groups)
// CHECK-NEXT: int [[SECOND:clcl_overload[0-9]+_pick]](int x, ulong4 v)
__attribute__((overloadable)) int pick(int x) { return x + count(); }
__attribute__((overloadable)) int pick(int x, ulong4 v) { return x + v.x; }

// CHECK: kernel void inner(global int *p, local int *l, ulong4 clcl_first_group, ulong4 clcl_groups, ulong4 clcl_offset, long clcl_origin_p);
kernel void inner(global int *p, local int *l);

// CHECK: kernel __attribute__((reqd_work_group_size(8, 1, 1))) void outer(
kernel __attribute__((reqd_work_group_size(8, 1, 1))) void outer(global int *p, local int *l) {
  // CHECK: int scaled(int, ulong4 clcl_groups);
  int scaled(int);
  // CHECK: __typeof__(count(clcl_groups)) a = [[FIRST]](1, clcl_groups), b = [[SECOND]](1, (ulong4)(2));
  __typeof__(count()) a = pick(1), b = pick(1, (ulong4)(2));
  // CHECK: inner(p + scaled(a + b, clcl_groups), l, clcl_first_group, clcl_groups, clcl_offset, 0);
  inner(p + scaled(a + b), l);
}

kernel void inner(global int *p, local int *l) { p[0] = l[0] + width; }

// CHECK: kernel void idle(ulong4 clcl_first_group, ulong4 clcl_groups, ulong4 clcl_offset) {}
kernel void idle(void) {}
