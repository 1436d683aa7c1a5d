// Without optimisation, C99's `inline` alone would leave the call undefined.
// RUN: clcl-rewrite %s -o %t.cl && %ir -O0 %t.cl | FileCheck %s
// RUN: FileCheck %s --check-prefix=JSON < %t.json
// RUN: clcl-rewrite %s -cl-std=CL1.1 -o %t.cl && %ir -cl-std=CL1.1 -O0 %t.cl | FileCheck %s

// CHECK: define {{.*}} @store(
inline void store(global int *p);
inline void store(global int *p) { p[get_global_id(0)] = 1; }

// JSON: "splittable": true
kernel void fill(global int *p) { store(p); }
// JSON: "splittable": true
inline kernel void fill_too(global int *p) { store(p); }
