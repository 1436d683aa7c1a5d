// A scatter into memory that nothing has written. Small values are likely to be there already.
//: data order int 1536 shuffled
//: data inverse int 1536 undefined
//: data zeros long 1536 undefined
//: run invert 1536 by 48 with order inverse zeros
//: splits invert diff
kernel void invert(global const int *order, global int *inverse, global long *zeros) {
  int from = get_global_id(0), to = order[from];
  inverse[to] = from;
  zeros[to] = from % 2 - 1;
}
