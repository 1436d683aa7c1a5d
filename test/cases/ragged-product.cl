// A matrix product whose range overhangs the matrix. Without the guard, rows would seem to overlap.
//: data left float 377 below 8
//: data right float 273 below 8
//: data product float 609 below 8
//: run product 24x32 by 4x4 with left right product 29 13 21
//: splits product slice
kernel void product(global const float *left, global const float *right, global float *product,
                    int m, int inner, int n) {
  int row = get_global_id(1), column = get_global_id(0);
  if (row < m && column < n) {
    float sum = 2 * product[row * n + column];
    for (int i = 0; i < inner; i++) sum += left[row * inner + i] * right[i * n + column];
    product[row * n + column] = sum;
  }
}
