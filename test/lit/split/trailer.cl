// The source ends with a comment that holds its JSON and the identifiers that macros could change.
// RUN: clcl-rewrite %s '-DSCALE(x)=2 * x' -DUNUSED -o %t.split.cl && %compile %t.split.cl
// RUN: FileCheck %s < %t.split.cl
// RUN: sed '1,/^.. clcl-metadata 1/d; $d' %t.split.cl | cut -c4- | base64 -d > %t.fields
// RUN: head -zn1 %t.fields | tr -d '\0' | cmp - %t.split.json
// RUN: tail -zn+2 %t.fields | tr '\0' '\n' \
// RUN:   | FileCheck %s --check-prefix NAMES --match-full-lines --implicit-check-not UNUSED
// RUN: clcl-rewrite %s '-DSCALE(x)=2 * x' -o - | cmp - %t.split.cl

// CHECK: kernel void scale
// CHECK: {{^}}// clcl-metadata 1 describes
// CHECK: {{^}}// clcl-metadata-end {{[0-9a-f]+$}}

// NAMES: OFFSET
// NAMES: SCALE=(x) 2 * x
// NAMES: __OPENCL_C_VERSION__= 120
// NAMES: float
#if !defined(OFFSET) && __OPENCL_C_VERSION__ >= 110
#define OFFSET 0
#endif
kernel void scale(global float *a) { a[get_global_id(0)] = SCALE(a[OFFSET]); }
