// Added code compiles whichever names the parameters and variables hide.
// RUN: clcl-rewrite %s -o %t.cl && FileCheck %s < %t.cl && %compile %t.cl
// RUN: clcl-rewrite fuse --split-inputs %t.cl:own_type %t.cl:vectors -o %t.fused.cl && %compile %t.fused.cl
// RUN: clcl-rewrite fuse %s:vectors %s:own_type -o %t.fused.cl && %compile %t.fused.cl

typedef struct { int value; } node;
typedef global struct { int value; } *const Unnamed;
struct Opaque;

// CHECK: void own_type({{.*}} clcl_ulong4 clcl_first_group
kernel void own_type(global node *const a, int node) { a[get_global_id(0)].value = node; }

kernel void no_name(Unnamed a, global void *const restrict b, global struct Opaque *const c,
                    constant half *const d) {
  a->value = vload_half(0, d);
}

// CHECK: void in_signature(global int *const clcl_slice_a, __typeof__(clcl_slice_a) clcl_slice_b,
kernel void in_signature(global int *const a, __typeof__(a) b) { *a = *b; }

int position(int ulong4, int size_t) { return get_global_id(0) + ulong4 + size_t; }

kernel void vectors(global int *a, int ulong4, int uint4, int uint, int uchar, int barrier) {
  int position(int, int);
  a[position(ulong4, uint4)] = uint + uchar + barrier;
}

kernel void unchanged(global int *a) {
  __asm__("pause");
  int ulong4 = 1;
  *a = position(ulong4, 2);
}
