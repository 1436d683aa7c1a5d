// RUN: clcl-rewrite %s -Werror -o %t.cl 2>&1 | FileCheck %s --check-prefix=ADVICE
// RUN: cat %t.cl %t.json | tr -d ' \n' | FileCheck %s --check-prefix=PLAIN && %compile %t.cl
// RUN: clcl-rewrite %s -o %t.cl -cl-ext=-all,+cl_khr_fp64,+cl_acme_turbo \
// RUN:   --device-macro __OPENCL_VERSION__=300 --device-macro __IMAGE_SUPPORT__ 2>&1 | count 0
// RUN: cat %t.cl %t.json | tr -d ' \n' | FileCheck %s --check-prefix=ASKED && %compile %t.cl

// ADVICE: device-macros.cl:[[@LINE+2]]:5: warning: 'cl_khr_fp64' is taken as undefined; pass -cl-ext=+cl_khr_fp64
#define PRECISE cl_khr_fp64
#if PRECISE
typedef double real;
#else
typedef float real;
#endif

#if defined(__IMAGE_SUPPORT__)
constant int images = 1;
#endif
#ifdef cl_acme_turbo
constant int turbo = 1;
#endif

// Using an extension needs no flag; only testing for one does.
kernel void use(global double *d, global long *l) {
  d[0] = sqrt(d[1]) + __OPENCL_VERSION__ + atom_inc(l);
}

// PLAIN: typedeffloatreal;{{.*}}images=1;{{.*}}sqrt(d[1])+120+
// PLAIN-SAME: "device_macros":[{"name":"__IMAGE_SUPPORT__","value":"1"},{"name":"__OPENCL_VERSION__","value":"120"},{"name":"cl_khr_fp64","value":null}]

// ASKED: typedefdoublereal;
// ASKED-NOT: images
// ASKED-SAME: turbo=1;{{.*}}sqrt(d[1])+300+
// ASKED-SAME: "device_macros":[{"name":"__IMAGE_SUPPORT__","value":null},{"name":"__OPENCL_VERSION__","value":"300"},{"name":"cl_acme_turbo","value":"1"},{"name":"cl_khr_fp64","value":"1"}]
