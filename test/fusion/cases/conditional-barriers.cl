// Whole groups skip barriers, leave before them, or take different numbers of them, and then
// their work-items part ways.
//: data a int 72 index
//: data b int 56 shuffled
//: run some_groups 72 by 8 with a
//: run until_sorted 56 by 8 with b
kernel void some_groups(global int *data) {
  local int words[8];
  const int i = get_local_id(0);
  if (get_group_id(0) % 4 == 3) return;
  int value = data[get_global_id(0)];
  words[i] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value += words[0];
  if (get_group_id(0) % 2 == 0) {
    barrier(CLK_LOCAL_MEM_FENCE);
    words[i] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = words[i ^ 1];
  }
  if (i % 3 == 0) data[get_global_id(0)] = value + 1000;
}
kernel void until_sorted(global int *data) {
  local int words[8];
  const int i = get_local_id(0);
  if (get_group_id(0) % 5 == 2) return;
  words[i] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int pass = 0; pass <= get_group_id(0); pass++) {
    if (i % 2 == pass % 2 && i < 7 && words[i] > words[i + 1]) {
      const int larger = words[i];
      words[i] = words[i + 1], words[i + 1] = larger;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i > 5) return;
  data[get_global_id(0)] = words[i];
}
