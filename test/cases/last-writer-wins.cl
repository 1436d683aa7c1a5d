// All groups store into one word, each a value with one byte set. A merge must not blend them.
//: data winner long 1 all 0
//: run compete 48 by 2 with winner
//: run count_bytes 1 by 1 with winner
//: splits compete diff
kernel void compete(global ulong *winner) { winner[0] = 0xffUL << 8 * (get_group_id(0) / 3); }
kernel void count_bytes(global ulong *winner) { winner[0] = popcount(winner[0]) / 8; }
