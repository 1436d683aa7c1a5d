// Both use local memory, one declared and one as an argument. Each reads a neighbour's word last.
//: data left int 208 index
//: data right int 80 below 1000
//: run mirror 208 by 16 with left
//: run shift 80 by 16 with right local:64
kernel void mirror(global int *data) {
  local int words[16];
  words[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = words[15 - get_local_id(0)];
}
kernel void shift(global int *data, local int *words) {
  words[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] += words[(get_local_id(0) + 3) % get_local_size(0)];
}
