// Barriers in a loop, beside smaller groups that return early and loop unevenly.
//: data terms int 224 below 100
//: data sums int 7 all 0
//: data steps int 60 index
//: run tree 224 by 32 with terms sums
//: run ragged 66 by 6 with steps 60
kernel void tree(global const int *terms, global int *sums) {
  local int partial[32];
  const size_t i = get_local_id(0);
  partial[i] = terms[get_global_id(0)];
  for (size_t width = get_local_size(0) / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < width) partial[i] += partial[i + width];
  }
  if (i != 0) return;
  sums[get_group_id(0)] += partial[0];
}
kernel void ragged(global int *steps, int count) {
  const int i = get_global_id(0);
  if (i >= count) return;
  steps += i;
  for (count = i % 7; count > 0; count--) {
    if (*steps > 90) return;
    *steps += count;
  }
}
