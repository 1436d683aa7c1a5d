// Ranges and sizes that come from buffers. They change between launches, by the host and by a kernel.
//: data starts int 257 index
//: data cells int 2048 below 100
//: data layout int 2 all 64
//: data picture int 4096 below 100
//: data counts int 128 all 2
//: run scale_rows 256 by 16 with starts cells
//: run stretch 257 by 1 with starts
//: run scale_rows 256 by 16 with starts cells
//: run paint 32x64 by 8x8 with layout picture
//: set layout 0 32
//: run paint 32x64 by 8x8 with layout picture
//: run extend 16 by 1 with counts counts
//: splits scale_rows slice
//: splits paint slice
//: splits extend diff
typedef struct { int pitch, shade; } Layout;

kernel void scale_rows(global const int *starts, global int *cells) {
  const int row = get_global_id(0);
  for (int at = 4 * starts[row]; at < 4 * starts[row + 1]; at++) cells[at] += row;
}

kernel void stretch(global int *starts) { starts[get_global_id(0)] *= 2; }

kernel void paint(constant Layout *layout, global int *picture) {
  for (int x = get_global_id(0); x < layout->pitch; x += get_global_size(0))
    picture[get_global_id(1) * layout->pitch + x] += layout->shade;
}

// Both parameters are one buffer, so the loop moves its own end.
kernel void extend(global const int *ends, global int *rows) {
  const int first = 8 * get_global_id(0);
  for (int i = 0; i < ends[first]; i++) rows[first + i] = 7;
}
