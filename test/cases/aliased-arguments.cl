// The same buffer is both arguments, and a pointer that the kernel tests is null in one launch.
//: data pairs int 720 index
//: data extra int 360 below 9
//: run fold 360 by 12 with pairs pairs null
//: run fold 360 by 12 with pairs pairs extra
//: splits fold
kernel void fold(global int *low, global int *high, global const int *extra) {
  int i = get_global_id(0);
  low[i] *= 3;
  high[360 + i] -= high[i];
  if (extra != 0) high[360 + i] += extra[i];
}
