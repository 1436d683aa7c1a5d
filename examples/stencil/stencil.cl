// One step of heat diffusion on a plate of n by n cells, whose edge keeps its temperature.
kernel void diffuse(global const float *now, global float *next, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x == 0 || y == 0 || x == n - 1 || y == n - 1) return;
  int i = y * n + x;
  next[i] = 0.25f * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n]);
}
