// A prefix sum in each group, through host-sized local memory, barriers and a local atomic.
//: data values int 768 below 50
//: data prefixes int 768 undefined
//: data peaks int 24 undefined
//: run scan 768 by 32 with values prefixes peaks local:128
//: splits scan slice
kernel void scan(global const int *values, global int *prefixes, global int *peaks,
                 local int *row) {
  local int peak;
  uint me = get_local_id(0);
  row[me] = values[get_global_id(0)];
  if (me == 0) peak = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_max(&peak, row[me]);
  for (uint reach = 1; reach < get_local_size(0); reach *= 2) {
    int before = me >= reach ? row[me - reach] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    row[me] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  prefixes[get_global_id(0)] = row[me];
  if (me == 0) peaks[get_group_id(0)] = peak;
}
