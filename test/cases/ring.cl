// Indices that wrap: by a mask, by a narrow type, and by unsigned overflow.
//: data masked int 256 all -1
//: data narrowed int 256 all -1
//: data overflowed int 256 all -1
//: run rotate_all 192 by 16 with masked narrowed overflowed 150 -200
//: splits rotate_all
kernel void rotate_all(global int *masked, global int *narrowed, global int *overflowed, int head,
                       uint huge) {
  uint i = get_global_id(0);
  masked[(head + i) & 255] = i;
  narrowed[128 + (char)(i + head)] = i;
  overflowed[huge + i + 230] = i;
}
