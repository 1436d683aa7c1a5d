// The game of life inside a fixed frame, with the host reading and writing near the devices' borders.
//: data board char 1152 below 2
//: data spare char 1152 below 2
//: repeat 4
//: run generation 32x36 by 8x3 with board spare
//: set spare 390 1
//: set spare 585 1
//: run generation 32x36 by 8x3 with spare board
//: get board 370 420
//: splits generation slice
kernel void generation(global const char *old, global char *young) {
  int width = get_global_size(0), height = get_global_size(1);
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x > width - 2 || y > height - 2) return;
  int alive = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++) alive += old[(y + dy) * width + x + dx];
  young[y * width + x] = alive == 3 || (alive == 4 && old[y * width + x]);
}
