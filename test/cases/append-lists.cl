// Lists that grow through an atomic counter. Their order is open, so `tick_off` counts how often each
// item is there, and clears them. Of a list that overflows, it counts only the different items.
//: data values int 512 below 100
//: data length int 1 all 3
//: data list int 1400 all -1
//: data both int 301 all 0
//: data ticks int 513 all 0
//: run keep_large 512 by 16 with values length list
//: run keep_large 512 by 16 with values length list
//: run tick_off 1 with length list 0 2 700 ticks
//: run keep_pairs 512 by 16 with values both 150
//: run tick_off 1 with both both 1 2 150 ticks
//: run keep_pairs 512 by 16 with values both 100
//: run tick_off 1 with both both 1 2 100 ticks
//: run keep_slots 512 by 16 with length list
//: set length 0 -1
//: run from_below 512 by 16 with length list
//: data spilled int 200 all 0
//: data kept int 400 all 0
//: set length 0 0
//: run spill 512 by 16 with length kept spilled 400
//: splits keep_large append
//: splits keep_pairs append
//: whole keep_slots atomic
//: whole from_below counter
//: whole spill evenly

// The second half of each entry keeps what it held.
kernel void keep_large(global const int *values, global int *length, global int2 *list) {
  const int me = get_global_id(0);
  if (values[me] > 60) ((global int *)list)[2 * atomic_inc(length)] = me;
}

// The counter heads the list, which overflows.
kernel void keep_pairs(global const int *values, volatile global int *both, int most) {
  const int me = get_global_id(0);
  if (values[me] < 50) return;
  const int slot = atomic_add(both, 1);
  if (slot >= most) return;
  both[1 + 2 * slot] = me;
  both[2 + 2 * slot] = values[me] > 0 ? -1 : 0;
}

kernel void tick_off(global int *length, global int *list, int first, int pitch, int most,
                     global int *ticks) {
  uint seen[16] = {0};
  for (int slot = 0; slot < min(*length, most); slot++) {
    global int *entry = list + first + pitch * slot;
    const int item = entry[0];
    if (item < 0) continue;
    if (*length <= most) ticks[item]++;
    seen[item / 32] |= 1u << item % 32;
    ticks[512] += entry[1];
    entry[0] = entry[1] = 0;
  }
  for (int i = 0; i < 16; i++) ticks[512] += 1000 * popcount(seen[i]);
  ticks[512] += 7 * *length;
  *length = 0;
}

kernel void keep_slots(global int *length, global int *list) {
  const int slot = atomic_inc(length);
  list[slot] = slot;
}

kernel void from_below(global int *length, global int *list) { list[atomic_inc(length) + 1] = get_global_size(0); }

// A device's own counter cannot tell which entries the first list has no room for.
kernel void spill(global int *length, global int *list, global int *rest, int most) {
  const int slot = atomic_inc(length);
  if (slot < most) list[slot] = most;
  if (slot >= most) rest[slot - most] = -most;
}
