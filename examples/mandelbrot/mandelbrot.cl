// For each pixel of a square around the Mandelbrot set, the steps until its point escapes. Numbers
// have 12 bits after the point, so that every device gives the same picture.
kernel void escape(global int *steps, int side, int limit) {
  int column = get_global_id(0), row = get_global_id(1);
  int real = column * 12288 / side - 8704, imaginary = row * 12288 / side - 6144;
  int x = 0, y = 0, step = 0;
  for (; step < limit && x * x + y * y <= 4 << 24; step++) {
    int next = (x * x - y * y) / 4096 + real;
    y = x * y / 2048 + imaginary;
    x = next;
  }
  steps[row * side + column] = step;
}
