// Bytes and shorts that share a word are written by different devices. The last ones stay as they are.
//: data order int 1000 shuffled
//: data bytes char 1003 below 3
//: data shorts short 1001 below 3
//: run sprinkle 1000 by 25 with order bytes shorts
//: splits sprinkle diff
kernel void sprinkle(global const int *order, global char *bytes, global short *shorts) {
  int i = get_global_id(0);
  bytes[order[i]] = i % 5;
  shorts[order[999 - i]] = i % 3 * 256;
}
