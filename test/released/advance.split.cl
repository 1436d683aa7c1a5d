// Written by clcl-rewrite. The runtime sets the parameters that start with clcl_.
static inline __attribute__((always_inline))
size_t clcl_pick(ulong4 v, uint d) {
  return (size_t)(d == 0 ? v.x : d == 1 ? v.y : d == 2 ? v.z : 0);
}
static inline __attribute__((always_inline))
size_t clcl_get_global_id(uint d, ulong4 clcl_first_group, ulong4 clcl_offset) {
  return get_global_id(d) + (clcl_pick(clcl_first_group, d) * get_local_size(d) + clcl_pick(clcl_offset, d));
}
#line 2 "<source>"
kernel void advance(global uint *data, uint step, ulong4 clcl_first_group, ulong4 clcl_groups, ulong4 clcl_offset, long clcl_origin_data) { data = (__global void *)((__global char *)data - clcl_origin_data);
  data[clcl_get_global_id(0, clcl_first_group, clcl_offset)] += step + clcl_get_global_id(0, clcl_first_group, clcl_offset);
}
