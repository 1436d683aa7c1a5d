// One line for each kernel.
// DEFINE: %{lines} = tr -d ' \n' | sed 's/"name"/\n&/g'
// RUN: clcl-rewrite features %s -DWIDE=float4 | %{lines} | FileCheck %s --check-prefixes=CHECK,ALONE -D#VERSION=1
// RUN: clcl-rewrite %s -DWIDE=float4 -o %t.split.cl && cat %t.split.json | %{lines} | FileCheck %s -D#VERSION=4

// CHECK: "version":[[#VERSION]]
// ALONE-NOT: accesses

// CHECK-LABEL: "name":"nothing"
// CHECK: "counts":{"instructions":1,"blocks":1,"loads":0,"stores":0,"branches":0,"conditional_branches":0,"control_instructions":1,"int_operations":0,"float_operations":0,"logic_operations":0,"vector_operations":0,"math_functions":0,"atomic_operations":0,"barriers":0}
kernel void nothing(void) {}

// Variables are registers, so they cost no loads or stores.
// CHECK-LABEL: "name":"arithmetic"
// CHECK: "loads":1,"stores":1,{{.*}}"int_operations":3,"float_operations":2,"logic_operations":2,"vector_operations":0,"math_functions":2,
kernel void arithmetic(global float *cells, ulong mask) {
  size_t i = (get_global_id(0) >> 1 & mask) + 1;
  float x = cells[i];
  float y = sqrt(x) / native_exp(x);
  cells[i] = -y;
}

// CHECK-LABEL: "name":"looping"
// CHECK: "stores":1,"branches":{{[0-9]+}},"conditional_branches":2,
kernel void looping(global int *cells, int n) {
  for (int i = 0; i < n; ++i)
    if (cells[i] < 0) cells[i] = 0;
}

// CHECK-LABEL: "name":"vectors"
// CHECK: "loads":1,"stores":1,{{.*}}"float_operations":1,"logic_operations":0,"vector_operations":3,"math_functions":0,
kernel void vectors(global float *cells) {
  WIDE v = vload4(get_global_id(0), cells);
  vstore4(v * v, get_global_id(0), cells);
}

void meet(local int *total) {
  atomic_inc(total);
  barrier(CLK_LOCAL_MEM_FENCE);
}

// A helper counts at each call.
// CHECK-LABEL: "name":"meeting"
// CHECK: "loads":0,"stores":0,{{.*}}"math_functions":0,"atomic_operations":2,"barriers":2}
kernel void meeting(local int *total) {
  meet(total);
  meet(total);
}

#define TWICE(name, inner) float name(float x) { return inner(inner(x)); }
TWICE(f1, sin) TWICE(f2, f1) TWICE(f3, f2) TWICE(f4, f3) TWICE(f5, f4) TWICE(f6, f5)
TWICE(f7, f6) TWICE(f8, f7) TWICE(f9, f8) TWICE(f10, f9) TWICE(f11, f10) TWICE(f12, f11)

// So does one that is too large to inline.
// CHECK-LABEL: "name":"nesting"
// CHECK: "math_functions":4096,
kernel void nesting(global float *cell) { *cell = f12(*cell); }

float climb(float x) { return x > 9 ? x : climb(exp(x)); }

// CHECK-LABEL: "name":"recursing"
// CHECK: "math_functions":1,
kernel void recursing(global float *cell) { *cell = climb(*cell); }
