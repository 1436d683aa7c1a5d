// Few work-items cover a long array in strides of the whole range, with a ragged end.
//: data x float 2600 below 100
//: data y float 2600 below 100
//: run axpy 120 by 10 with x y float:3 2531
//: splits axpy packed
kernel void axpy(global const float *x, global float *y, float a, int length) {
  for (int i = get_global_id(0); i < length; i += get_global_size(0)) y[i] += a * x[i];
}
