// Each field of a record has an atomic of its own. Two different ones on one element cannot merge.
//: data values int 1024 below 1000
//: data bins int 48 all 500
//: run tally 1024 by 32 with values bins
//: run muddle 1024 by 32 with values bins
//: splits tally combine
//: whole muddle commutative
typedef struct { int least, most, count; } Bin;

kernel void tally(global const int *values, global Bin *bins) {
  const int value = values[get_global_id(0)];
  atomic_min(&bins[value & 15].least, value);
  atomic_max(&bins[value & 15].most, value);
  atomic_inc(&bins[value & 15].count);
}

kernel void muddle(global const int *values, global int *bins) {
  atomic_max(&bins[values[get_global_id(0)] & 1], 0);
  atomic_add(&bins[1], 1);
}
