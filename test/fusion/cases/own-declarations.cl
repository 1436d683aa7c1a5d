// One kernel twice: every name clashes, and it has types, constants and local variables of its own.
//: data first int 40 index
//: data second int 24 below 50
//: run outer 40 by 8 with first
//: run outer 24 by 8 with second
enum Weight { Light = 2, Heavy = 7 };
typedef struct Pair { int x, y; } Pair;
constant int x = 3;
inline int weigh(Pair pair, constant int *table) { return pair.x * Light + table[pair.y % x]; }
kernel void inner(global int *data) { data[get_global_id(0)] += get_num_groups(0); }
kernel void outer(global int *data) {
  enum { Entries = 3 };
  constant int table[Entries] = {Heavy, 11, 13};
  struct Cell { char tag; int2 value; };
  local struct Cell cells[8] __attribute__((aligned(16)));
  local int leader;
  const int i = get_local_id(0);
  cells[i].value = (int2)(data[get_global_id(0)], sizeof cells);
  if (i == 0) leader = get_group_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  const Pair pair = {.x = cells[7 - i].value.x, .y = cells[i].value.y + leader};
  data[get_global_id(0)] = weigh(pair, table);
  inner(data);
}
