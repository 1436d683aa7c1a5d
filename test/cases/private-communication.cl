// Volatile memory and used atomics, first on bytes that each work-group has to itself and then not.
//: data scratch int 512 below 20
//: data counters int 32 all 0
//: data tickets int 512 all 0
//: run prefix 512 by 16 with scratch
//: run queue_up 512 by 16 with counters tickets 1
//: run queue_together 512 by 16 with counters tickets 0
//: splits prefix slice
//: splits queue_up slice
//: whole queue_together atomic
kernel void prefix(volatile global int *scratch) {
  for (size_t turn = 1; turn < get_local_size(0); turn++) {
    if (get_local_id(0) == turn) scratch[get_global_id(0)] += scratch[get_global_id(0) - 1];
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

kernel void queue_up(global int *counters, global int *tickets, int stride) {
  tickets[get_global_id(0)] += atomic_inc(&counters[get_group_id(0) * stride]) >= 0;
}

kernel void queue_together(global int *counters, global int *tickets, int stride) {
  tickets[get_global_id(0)] += atomic_inc(&counters[get_group_id(0) * stride]) >= 0;
}
