// Sums of floats by compare-and-exchange, in two common spellings. One that uses the old sum stays whole.
//: data bins int 1024 below 32
//: data weights float 1024 below 9
//: data totals float 32 all 3
//: data seen int 1024 all 0
//: repeat 2
//: run through_union 1024 by 32 with bins weights totals
//: run through_fetch 1024 by 32 with bins weights totals
//: run looks_back 1024 by 32 with bins totals seen
//: splits through_union combine
//: splits through_fetch combine
//: whole looks_back volatile
typedef union { uint bits; float value; } Word;

float add_to(volatile global float *total, float term) {
  Word now, expected, next;
  now.value = *total;
  do {
    expected.value = now.value;
    next.value = expected.value + term;
    now.bits = atomic_cmpxchg((volatile global uint *)total, expected.bits, next.bits);
  } while (now.bits != expected.bits);
  return now.value;
}

kernel void through_union(global const int *bins, global const float *weights, global float *totals) {
  add_to(totals + bins[get_global_id(0)], weights[get_global_id(0)]);
}

kernel void through_fetch(global const int *bins, global const float *weights, global int *totals) {
  global int *total = totals + bins[get_global_id(0)];
  int old;
  do old = atomic_add(total, 0);
  while (atomic_cmpxchg(total, old, as_int(as_float(old) + 2 * weights[get_global_id(0)])) != old);
}

kernel void looks_back(global const int *bins, global float *totals, global int *seen) {
  seen[get_global_id(0)] = add_to(totals + bins[get_global_id(0)], 1) >= 0;
}
