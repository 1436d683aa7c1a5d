// Sub-buffers: what is written through one shows in the parent, and one launch takes two of them.
//: data all int 3072 index
//: view front all 0 1024
//: view back all 1024 2048
//: run blend 2048 by 64 with back back 2
//: run blend 1024 by 64 with back front 3
//: copy all 1500 all 7 300
//: set back 5 -9
//: run blend 3072 by 64 with all all 5
//: get front 0 400
//: splits blend
kernel void blend(global const int *from, global int *to, int factor) {
  to[get_global_id(0)] += factor * from[get_global_id(0)];
}
