// Names that generated code might want, and names of work-item functions that are not calls.
//: data clcl_origin int 96 all 0
//: run clcl_entry 96 by 8 with clcl_origin 5 6
//: splits clcl_entry slice
#define origin 100
#define chunk 200
struct clcl_launch {
  int get_num_groups;
};
constant char clcl_text[] = "get_global_id(0); /* kernel */";
int clcl_get_group_id(int clcl_chunk) { return clcl_chunk + get_group_id(0); }

kernel void clcl_entry(global int *clcl_origin, int clcl_groups, int clcl_group_offset) {
  struct clcl_launch clcl_launch = {get_num_groups(0)};
  clcl_origin[get_global_id(0)] = clcl_get_group_id(clcl_groups) * clcl_group_offset + origin +
                                  chunk * clcl_launch.get_num_groups + clcl_text[get_local_id(0)];
}
