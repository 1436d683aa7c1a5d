// RUN: clcl-rewrite %s -cl-std=CL2.0 -o %t.cl && FileCheck %s < %t.cl
// RUN: %compile -cl-std=CL2.0 %t.cl && FileCheck %s --check-prefix=JSON < %t.json

size_t share(void) { return get_group_id(0) * 100 / get_num_groups(0); }

// JSON-LABEL: "name": "fits"
// JSON-NEXT: "splittable": true
typedef struct { char bytes[904]; } Large;
typedef struct { char bytes[888]; } Largest;
kernel void fits(global int *p, Largest value) { p[get_global_id(0)] = share(); }

// CHECK: kernel void too_large(global int *p, Large value) {
// CHECK-NEXT: p[get_global_id(0)] = share((ulong4)(0), clcl_all_groups());
// JSON-LABEL: "name": "too_large"
// JSON: "reason": "the arguments of 'too_large' at {{.*}}unchanged.cl:[[@LINE+2]] would take more than 1024 bytes"
// JSON: "rewritten": false
kernel void too_large(global int *p, Large value) {
  p[get_global_id(0)] = share();
}

// CHECK: kernel void spawns(global int *p) { spawn(p); }
// JSON-LABEL: "name": "spawns"
// JSON: "hazard": "other"
// JSON-NEXT: "reason": "a block is used at {{.*}}unchanged.cl:[[@LINE+3]]"
// JSON: "rewritten": false
void spawn(global int *p) {
  enqueue_kernel(get_default_queue(), 0, ndrange_1D(4), ^{ p[get_global_id(0)] = share(); });
}
kernel void spawns(global int *p) { spawn(p); }

// CHECK: kernel void drains(read_only pipe int in, global int *p) { read_pipe(in, p + get_global_id(0)); }
// JSON-LABEL: "name": "drains"
// JSON: "reason": "'drains' at {{.*}} takes a pipe"
kernel void drains(read_only pipe int in, global int *p) { read_pipe(in, p + get_global_id(0)); }

global int total;
global int *const alias = &total;
constant int table[2] = {1, 2};
int peek(void) { return *alias; }

// JSON-LABEL: "name": "peeks"
// JSON: "hazard": "program_variable"
// JSON-NEXT: "reason": "program-scope variable 'total' is used at {{.*}}unchanged.cl:[[@LINE-4]],
// JSON: "rewritten": true
kernel void peeks(global int *p) { p[get_global_id(0)] = peek(); }

// JSON-LABEL: "name": "looks_up"
// JSON-NEXT: "splittable": true
kernel void looks_up(global int *p) { p[get_global_id(0)] = table[get_local_id(0) & 1]; }
