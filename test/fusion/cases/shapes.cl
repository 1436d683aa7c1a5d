// Every work-item function, in three dimensions beside two, with offsets and unequal groups.
//: data cube int 5760 all -1
//: data sheet int 5040 all -1
//: run solid 8x6x4 by 4x3x2 from 5x0x9 with cube
//: run flat 12x14 by 3x2 from 1x70 with sheet
void describe(global int *out, uint d) {
  out[0] = get_global_id(d), out[1] = get_local_id(d), out[2] = get_group_id(d);
  out[3] = get_global_size(d), out[4] = get_local_size(d), out[5] = get_num_groups(d);
  out[6] = get_global_offset(d), out[7] = get_work_dim();
}
size_t from_zero(uint d) { return get_global_id(d) - get_global_offset(d); }
size_t place(void) {
  return (from_zero(2) * get_global_size(1) + from_zero(1)) * get_global_size(0) + from_zero(0);
}
kernel void solid(global int *out) {
  for (uint d = 0; d < get_work_dim(); d++) describe(out + 30 * place() + 10 * d, d);
}
kernel void flat(global int *out) {
  out += 30 * place();
  describe(out, 0), describe(out + 10, 1), describe(out + 20, 2);
}
