// Float coordinates: a normalised sampler that repeats, and a zoom. Pixels that data places cannot merge.
//: image tile float 64x64 below 99
//: image wall float 64x64 all 0
//: image close float 64x64 all 0
//: data places int 4096 shuffled
//: repeat 2
//: run shift 64x64 by 8x4 with tile wall
//: run zoom 64x64 by 8x4 with wall close float:4
//: run strew 64x64 by 8x4 with close tile places
//: splits shift slice
//: splits zoom slice
//: whole strew image
#define HERE (int2)(get_global_id(0), get_global_id(1))

kernel void shift(read_only image2d_t from, write_only image2d_t to) {
  const sampler_t round = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
  const float2 place = (convert_float2(HERE) + 5.5f) / convert_float2(get_image_dim(to));
  write_imagef(to, HERE, read_imagef(from, round, place));
}

kernel void zoom(read_only image2d_t from, write_only image2d_t to, float factor) {
  const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  const float2 place = (float2)(get_global_id(0) + 0.5f, get_global_id(1) + 0.5f) / factor + 24;
  write_imagef(to, HERE, read_imagef(from, edge, place));
}

kernel void strew(read_only image2d_t from, write_only image2d_t to, global const int *places) {
  const int place = places[get_global_id(1) * 64 + get_global_id(0)];
  write_imagef(to, (int2)(place % 64, place / 64), read_imagef(from, HERE) + 1);
}
