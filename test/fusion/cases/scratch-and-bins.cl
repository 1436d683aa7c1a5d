// The smaller groups use local memory without a barrier, beside atomics and a uniform loop.
//: data values int 45 index
//: data keys int 128 below 8
//: data bins int 8 all 5
//: run scratch 45 by 5 with values local:40
//: run count 128 by 16 with keys bins 3
kernel void scratch(global int *values, local int *words) {
  local int *own = words + 2 * ((get_local_id(0) + get_group_id(0)) % 5);
  own[0] = values[get_global_id(0)], own[1] = 2;
  for (int k = 0; k < 4; k++) own[k % 2] += own[1 - k % 2];
  values[get_global_id(0)] = own[own[0] % 2];
}
kernel void count(constant int *keys, global int *bins, int times) {
  for (int k = 0; k < times; k++) atomic_add(bins + (keys[get_global_id(0)] + k) % 8, k + 1);
}
