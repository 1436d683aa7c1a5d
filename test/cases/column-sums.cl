// Running sums down each column: a chunk's output is a stripe of every row.
//: data image int 1440 below 30
//: data sums int 1440 undefined
//: run accumulate 72 by 6 with image sums 20
//: splits accumulate packed
kernel void accumulate(global const int *image, global int *sums, int rows) {
  int pitch = get_global_size(0), total = 0;
  for (int row = 0; row < rows; row++) {
    total += image[row * pitch + get_global_id(0)];
    sums[row * pitch + get_global_id(0)] = total;
  }
}
