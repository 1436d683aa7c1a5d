// Records every work-item function in one to three dimensions, with and without a global offset.
//: data line long 6912 all -1
//: data plane long 6912 all -1
//: data box long 6912 all -1
//: run introspect 24 by 2 from 1000 with line
//: run introspect 6x12 by 2x1 with plane
//: run introspect 6x6x8 by 2x1x1 from 3x0x70 with box
//: splits introspect
size_t position(uint axis) { return get_global_id(axis) - get_global_offset(axis); }

kernel void introspect(global ulong8 *records) {
  size_t item = position(0) + get_global_size(0) * (position(1) + get_global_size(1) * position(2));
  for (uint axis = 0; axis < get_work_dim(); axis++)
    records[item * 3 + axis] =
        (ulong8)(get_group_id(axis), get_num_groups(axis), get_local_id(axis), get_local_size(axis),
                 get_global_id(axis), get_global_size(axis), get_global_offset(axis), get_work_dim());
}
