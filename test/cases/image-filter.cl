// A filter goes back and forth between two images, and reads past their edges through a sampler.
// Another kernel reads whole rows, and must see what the filter has written.
//: image front float 72x40 below 50
//: image back float 72x40 all 0
//: data rows float 40 all 0
//: repeat 2
//: run erode 72x40 by 8x4 with front back
//: run add_rows 40 by 4 with back rows
//: run erode 72x40 by 8x4 with back front
//: splits erode slice
//: splits add_rows
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void erode(read_only image2d_t from, write_only image2d_t to) {
  const int2 pixel = (int2)(get_global_id(0), get_global_id(1));
  const float4 above = read_imagef(from, border, pixel - (int2)(0, 3));
  const float4 beside = read_imagef(from, border, pixel + (int2)(2, 0));
  write_imagef(to, pixel, fmin(above, beside) + read_imagef(from, border, pixel).wxyz);
}

kernel void add_rows(read_only image2d_t picture, global float *rows) {
  for (int x = 0; x < get_image_width(picture); x++)
    rows[get_global_id(0)] += read_imagef(picture, (int2)(x, get_global_id(0))).y;
}
