// Launches over different windows of one buffer, so that its parts keep changing hands.
//: data counters int 900 index
//: repeat 2
//: run advance 900 by 15 with counters
//: run advance 300 by 15 from 555 with counters
//: run advance 630 by 7 from 4 with counters
//: get counters 440 20
//: splits advance slice
kernel void advance(global int *counters) {
  global int *mine = counters + get_global_id(0);
  *mine = *mine * 2 - get_group_id(0);
}
