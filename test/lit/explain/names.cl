// RUN: clcl-rewrite %s --explain | grep -v 'merge:' | FileCheck %s

// CHECK-LABEL: kernel steps:
// CHECK-NEXT: loop i counts from global_id(0) in steps of num_groups(0) * local_size(0) while i < n
// CHECK-NEXT: loop j counts from 1 while j <= width
// CHECK-NEXT: loop i counts from n in steps of -2 while 0 < i
// CHECK-NEXT: loop size is n >> rounds(size) while 0 < size
// CHECK-NEXT: loop k counts from 3 while k < n
// CHECK-NEXT: buffer a
// CHECK-NEXT: writes a[i * width + j]
// CHECK-NEXT: buffer b
// CHECK-NEXT: writes b[i]
// CHECK-NEXT: writes b[size]
// CHECK-NEXT: writes b[rounds(k) * width]
// CHECK-NEXT: write footprints
kernel void steps(global float *a, global float *b, int n, int width) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0))
    for (size_t j = 1; j <= width; j++) a[i * width + j] = 0;
  for (int i = n; i > 0; i -= 2) b[i] = 0;
  for (uint size = n; size > 0; size >>= 1) b[size] = 1;
  for (int at = 0, k = 3; k < n; k++, at += width) b[at] = 2;
}

float sum(global const float *cells, int count) {
  float total = 0;
  for (int i = 0; i < count; i++) total += cells[i];
  return total;
}

// CHECK-LABEL: kernel calls:
// CHECK-NEXT: names.cl:[[@LINE+6]]: loop i counts from 0 while i < n
// CHECK-NEXT: names.cl:[[@LINE-6]]: loop i' counts from 0 while i' < n
// CHECK-NEXT: buffer a
// CHECK-NEXT: reads a[i * n + i']
// CHECK-NEXT: if i < 5{{$}}
kernel void calls(global const float *a, global float *b, int n) {
  for (int i = 0; i < n; i++)
    if (i < 5) b[i] = sum(a + i * n, n);
}

typedef float real;
typedef struct {
  real mass;
  float4 position;
  int neighbours[6];
} Body;
typedef struct {
  int first;
  int2 size;
} Shape;

// CHECK-LABEL: kernel elements:
// CHECK-NEXT: loop k counts from 0 while k < shape.size.y
// CHECK: reads bodies[global_id(0)].mass
// CHECK: writes bodies[global_id(0)].position
// CHECK: writes bodies[global_id(0)].neighbours[k]
// CHECK: writes masses[global_id(0) + shape.first]
// CHECK: writes masses[table[global_id(0)].neighbours[2] - 1]
// CHECK: reads 4 elements from flat[global_id(0) * 4]
// CHECK: writes 1 byte at byte global_id(0) of words
// CHECK: writes 1 byte at byte 1 of words[global_id(0)]
// CHECK: writes pairs[global_id(0)].x
kernel void elements(global Body *bodies, global real *masses, global const float *flat,
                     global uint *words, global int2 *pairs, global const Body *table, Shape shape) {
  size_t id = get_global_id(0);
  masses[id + shape.first] = bodies[id].mass;
  bodies[id].position = vload4(id, flat);
  for (int k = 0; k < shape.size.y; k++) bodies[id].neighbours[k] = 0;
  ((global uchar *)words)[id] = 1;
  ((global uchar *)(words + id))[1] = 1;
  ((global int *)pairs)[2 * id] = 0;
  (masses - 1)[table[id].neighbours[2]] = 0;
}

// Neither loop has an integer of the source's to be named after.
// CHECK-LABEL: kernel copies:
// CHECK: reads a[group_id(0) * n + element]
// CHECK-NEXT: writes a[round]
kernel void copies(global float *a, local float *tile, int n) {
  event_t done = async_work_group_copy(tile, a + get_group_id(0) * n, n, 0);
  wait_group_events(1, &done);
  for (global float *p = a; p < a + n; p++) *p = 0;
}
