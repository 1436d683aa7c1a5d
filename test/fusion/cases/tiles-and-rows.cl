// Groups of one size and two shapes, with two local arrays and an asynchronous copy.
//: data a int 144 below 9
//: data b int 144 below 9
//: data product int 144 all 0
//: data rows int 96 index
//: run tiled 12x12 by 4x4 with a b product 12
//: run staged 96 by 16 with rows
__attribute__((reqd_work_group_size(4, 4, 1))) kernel void tiled(global const int *a,
    global const int *b, global int *restrict product, int n) {
  local int left[4][4], right[4][4];
  const int x = get_local_id(0), y = get_local_id(1);
  int sum = 0;
  for (int start = 0; start < n; start += 4) {
    left[y][x] = a[get_global_id(1) * n + start + x];
    right[y][x] = b[(start + y) * n + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 4; k++) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[get_global_id(1) * n + get_global_id(0)] += sum;
}
kernel void staged(global int *rows) {
  local int row[16];
  event_t copied = async_work_group_copy(row, rows + 16 * get_group_id(0), 16, 0);
  wait_group_events(1, &copied);
  barrier(CLK_GLOBAL_MEM_FENCE);
  rows[get_global_id(0)] += row[(get_local_id(0) * 5) % 16];
}
