// RUN: clcl-rewrite %s -o %t.split.cl --explain | FileCheck %s

// CHECK-LABEL: kernel row_sums: splittable
// CHECK-NEXT: buffers.cl:[[@LINE+10]]: loop i counts from 0 while i < width
kernel void row_sums(global const float *cells, global float *sums, global int *spare, int width,
                     int height) {
  int row = get_global_id(0);
  if (row >= height) return;
  float sum = 0;
  // CHECK-NEXT: buffer cells
  // CHECK-NEXT: buffers.cl:[[@LINE+3]]: reads cells[global_id(0) * width + i]
  // CHECK-NEXT: if global_id(0) < height{{$}}
  // CHECK-NEXT: merge: none, it is only read
  for (int i = 0; i < width; i++) sum += cells[row * width + i];
  // CHECK-NEXT: buffer sums
  // CHECK-NEXT: buffers.cl:[[@LINE+3]]: writes sums[global_id(0)]
  // CHECK-NEXT: if global_id(0) < height
  // CHECK-NEXT: merge: slice
  sums[row] = sum;
}
// CHECK-NEXT: buffer spare: not used
// CHECK-NEXT: write footprints: all bounded

// CHECK-LABEL: kernel tally: splittable
kernel void tally(global const int *keys, global uint *counts, global short *seen,
                  global int *mixed) {
  int key = keys[get_global_id(0)];
  // CHECK: atomic add on counts[keys[global_id(0)]]
  // CHECK-NEXT: narrowed by the contents of keys
  // CHECK-NEXT: merge: slice {{.*}} otherwise combine
  atomic_inc(counts + key);
  // CHECK: writes seen[keys[global_id(0)]]
  // CHECK: merge: slice {{.*}} otherwise diff in 2-byte units
  seen[key] = 1;
  // CHECK: otherwise combine if each element gets one kind of access, or else one device
  atomic_or(mixed + key, 1);
  atomic_add(mixed + key, 2);
}
// CHECK-NEXT: write footprints: depend on data in counts, seen, mixed
// CHECK-NEXT: a variant may fix the launch's sizes
// CHECK-NEXT: and restrict keys, each if it shares no written bytes

// CHECK-LABEL: kernel append: splittable
// CHECK: merge: append
// CHECK: buffers.cl:[[@LINE+1]]: appends at list
kernel void append(global int *length, global int *list) { list[atomic_inc(length)] = get_global_id(0); }
