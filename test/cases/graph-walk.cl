// Reads follow an index array and use a constant table, so each step needs all of the last one's output.
//: data edges int 1920 below 480
//: data costs int 4 below 7
//: data even int 480 below 90
//: data odd int 480 undefined
//: repeat 2
//: run visit 480 by 16 with edges costs even odd
//: run visit 480 by 16 with edges costs odd even
//: splits visit slice
kernel void visit(global const int4 *edges, constant int *costs, global const int *before,
                  global int *after) {
  int4 to = edges[get_global_id(0)];
  after[get_global_id(0)] = min(before[to.x] + costs[0], before[to.y] + costs[1]) +
                            max(before[to.z] - costs[2], before[to.w] - costs[3]);
}
