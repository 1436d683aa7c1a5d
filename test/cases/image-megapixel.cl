// An image that is written, and is large enough for `auto` to weigh a split.
// The range overhangs it.
//: image photo char 1024x1024 index
//: image negative char 1024x1024 undefined
//: run mirror 1040x1024 by 16x4 with photo negative
//: splits mirror slice
kernel void mirror(read_only image2d_t photo, write_only image2d_t negative) {
  const int x = get_global_id(0), y = get_global_id(1), last = get_image_width(photo) - 1;
  if (x > last) return;
  write_imageui(negative, (int2)(last - x, y), (y - read_imageui(photo, (int2)(x, y))) & 255);
}
