// One buffer takes both atomics and plain stores at unknown places, so no strategy can merge it.
//: data places int 256 shuffled
//: data table int 260 all 2
//: run record 256 by 16 with places table
//: whole record table
kernel void record(global const int *places, global int *table) {
  int place = places[get_global_id(0)];
  table[4 + place] = get_global_id(0);
  atomic_inc(&table[place % 4]);
}
