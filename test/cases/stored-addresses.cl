// One launch leaves two buffers' addresses in a table, as a pointer and as a number. Another follows
// them without having the buffers as arguments. In between, split launches and the host change both.
//: data left int 256 index
//: data right int 256 below 100
//: addresses table 2
//: repeat 2
//: run enrol 4 by 1 with table left right
//: run triple 256 by 16 with left
//: set right 200 -9
//: run exchange 256 by 16 with table
//: get left 190 20
//: run triple 256 by 16 with right
//: run exchange 256 by 16 with table
//: whole enrol address
//: whole exchange address
//: splits triple
typedef struct {
  global int *pointer;
  ulong number;
} Table;

kernel void enrol(global Table *table, global int *first, global int *second) {
  if (get_global_id(0) == 3) table->number = (ulong)second;
  if (get_global_id(0) == 0) table->pointer = first;
}

kernel void triple(global int *cells) { cells[get_global_id(0)] *= 3; }

kernel void exchange(global const Table *table) {
  global int *a = table->pointer + get_global_id(0);
  global int *b = (global int *)table->number + get_global_id(0);
  const int sum = *a + *b;
  *a = *b;
  *b = sum;
}
