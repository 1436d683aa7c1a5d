// Whether an element is written depends on data, so the others have to survive.
//: data levels short 1200 below 100
//: data marks short 1200 below 30000
//: run clip 1200 by 40 with levels marks 60
//: splits clip slice
kernel void clip(global const short *levels, global short *marks, int limit) {
  size_t i = get_global_id(0);
  if (levels[i] > limit) marks[i] = limit - levels[i];
}
