// clcl has to choose the group size, for a range of prime length.
//: data mirrored int 2003 undefined
//: run mirror 2003 with mirrored
//: splits mirror slice
kernel void mirror(global int *mirrored) {
  mirrored[get_global_size(0) - 1 - get_global_id(0)] = get_global_id(0);
}
