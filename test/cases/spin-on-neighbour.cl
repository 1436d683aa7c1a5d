// A running total that each group takes over from its predecessor, by polling volatile memory.
//: data totals int 9 all 0
//: set totals 0 100
//: run relay 8 by 1 with totals
//: whole relay volatile
kernel void relay(global volatile int *totals) {
  uint me = get_group_id(0);
  int seen = 0;
  for (uint polls = 0; polls < 1u << 30 && seen == 0; polls++) seen = totals[me];
  totals[me + 1] = seen + me;
}
