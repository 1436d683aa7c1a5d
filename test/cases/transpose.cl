// A transpose through a tile of local memory, with a required group size.
//: data matrix int 864 index
//: data turned int 864 undefined
//: run turn 24x36 by 4x4 with matrix turned
//: splits turn
__attribute__((reqd_work_group_size(4, 4, 1))) kernel void turn(global const int *restrict matrix,
                                                                global int *restrict turned) {
  local int block[16];
  uint u = get_local_id(0), v = get_local_id(1);
  block[4 * u + v] = matrix[mad24((uint)get_global_id(1), (uint)get_global_size(0),
                                  (uint)get_global_id(0))];
  barrier(CLK_LOCAL_MEM_FENCE);
  turned[(4 * get_group_id(0) + v) * get_global_size(1) + 4 * get_group_id(1) + u] =
      block[4 * v + u];
}
