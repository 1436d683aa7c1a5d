// Ranges with fewer groups than there are devices, and with just enough.
//: data cells int 40 index
//: run stamp 8 by 8 with cells
//: run stamp 16 by 8 with cells
//: run stamp 40 by 8 with cells
//: splits stamp slice
kernel void stamp(global int *cells) {
  cells[get_global_id(0)] = cells[get_global_id(0)] * 10 + get_num_groups(0);
}
