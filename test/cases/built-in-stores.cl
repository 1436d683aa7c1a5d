// No assignment here stores to global memory: built-ins do, and a helper given a const pointer.
//: data source float 384 below 64
//: data pairs float 384 all -2
//: data exponents int 192 all -2
//: data spread float 384 all -2
//: data left int 192 all -2
//: data right int 192 all -2
//: run disguise 192 by 8 with source pairs exponents spread left right
//: splits disguise
void put(global const int *where, int value) { *(global int *)where = value; }

kernel void disguise(global const float *source, global float *pairs, global int *exponents,
                     global float *spread, global const int *left, global const int *right) {
  local float fractions[8];
  size_t i = get_global_id(0);
  vstore2(vload2(i, source).yx, i, pairs);
  fractions[get_local_id(0)] = 64 * frexp(source[i] + 1, &exponents[i]);
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t copy = async_work_group_strided_copy(spread + get_group_id(0) * 16, fractions, 8, 2, 0);
  wait_group_events(1, &copy);
  put((source[i] < 32 ? left : right) + i, i);
}
