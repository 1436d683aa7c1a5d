// Written by clcl-rewrite. clcl1_fused runs advance and advance in one launch.
typedef struct {
  uint4 groups, size, group, id;
  ulong4 offset;
} clcl1_Item;
static inline __attribute__((always_inline))
uint4 clcl1_unflatten(uint n, uint4 box) {
  if (n < box.x) return (uint4)(n, 0, 0, 0);
  const uint row = n / box.x;
  return (uint4)(n - row * box.x, row % box.y, row / box.y, 0);
}
static inline __attribute__((always_inline))
size_t clcl1_at(uint4 v, uint d) {
  return d == 0 ? v.x : d == 1 ? v.y : d == 2 ? v.z : 0;
}
static inline __attribute__((always_inline))
size_t clcl1_offset_at(__private const clcl1_Item *i, uint d) {
  return (size_t)(d == 0 ? i->offset.x : d == 1 ? i->offset.y : d == 2 ? i->offset.z : 0);
}
static inline __attribute__((always_inline))
size_t clcl1_get_global_id(uint d, __private const clcl1_Item *i) {
  return clcl1_at(i->group, d) * clcl1_at(i->size, d) + clcl1_at(i->id, d) + clcl1_offset_at(i, d);
}
static inline __attribute__((always_inline))
size_t clcl1_get_local_size(uint d, __private const clcl1_Item *i) {
  return d < 3 ? clcl1_at(i->size, d) : get_local_size(d);
}
#line 2 "advance.split.cl"
static inline __attribute__((always_inline))
size_t clcl1_a_clcl_pick(ulong4 v, uint d) {
  return (size_t)(d == 0 ? v.x : d == 1 ? v.y : d == 2 ? v.z : 0);
}
static inline __attribute__((always_inline))
size_t clcl1_a_clcl_get_global_id(uint d, ulong4 clcl_first_group, ulong4 clcl_offset, __private const clcl1_Item *clcl1_item) {
  return clcl1_get_global_id(d, clcl1_item) + (clcl1_a_clcl_pick(clcl_first_group, d) * clcl1_get_local_size(d, clcl1_item) + clcl1_a_clcl_pick(clcl_offset, d));
}
#line 2 "<source>"
__attribute__((always_inline))  void clcl1_a_advance(global uint *data, uint step, ulong4 clcl_first_group, ulong4 clcl_groups, ulong4 clcl_offset, long clcl_origin_data, __private const clcl1_Item *clcl1_item) { data = (__global void *)((__global char *)data - clcl_origin_data);
  data[clcl1_a_clcl_get_global_id(0, clcl_first_group, clcl_offset, clcl1_item)] += step + clcl1_a_clcl_get_global_id(0, clcl_first_group, clcl_offset, clcl1_item);
}
#line 2 "advance.split.cl"
static inline __attribute__((always_inline))
size_t clcl1_b_clcl_pick(ulong4 v, uint d) {
  return (size_t)(d == 0 ? v.x : d == 1 ? v.y : d == 2 ? v.z : 0);
}
static inline __attribute__((always_inline))
size_t clcl1_b_clcl_get_global_id(uint d, ulong4 clcl_first_group, ulong4 clcl_offset, __private const clcl1_Item *clcl1_item) {
  return clcl1_get_global_id(d, clcl1_item) + (clcl1_b_clcl_pick(clcl_first_group, d) * clcl1_get_local_size(d, clcl1_item) + clcl1_b_clcl_pick(clcl_offset, d));
}
#line 2 "<source>"
__attribute__((always_inline))  void clcl1_b_advance(global uint *data, uint step, ulong4 clcl_first_group, ulong4 clcl_groups, ulong4 clcl_offset, long clcl_origin_data, __private const clcl1_Item *clcl1_item) { data = (__global void *)((__global char *)data - clcl_origin_data);
  data[clcl1_b_clcl_get_global_id(0, clcl_first_group, clcl_offset, clcl1_item)] += step + clcl1_b_clcl_get_global_id(0, clcl_first_group, clcl_offset, clcl1_item);
}
#line 1 "<fused>"
__kernel void clcl1_fused(
    global uint *clcl1_arg_a_data,
    uint clcl1_arg_a_step,
    ulong4 clcl1_arg_a_clcl_first_group,
    ulong4 clcl1_arg_a_clcl_groups,
    ulong4 clcl1_arg_a_clcl_offset,
    long clcl1_arg_a_clcl_origin_data,
    uint4 clcl1_groups_a, uint4 clcl1_size_a, ulong4 clcl1_offset_a,
    global uint *clcl1_arg_b_data,
    uint clcl1_arg_b_step,
    ulong4 clcl1_arg_b_clcl_first_group,
    ulong4 clcl1_arg_b_clcl_groups,
    ulong4 clcl1_arg_b_clcl_offset,
    long clcl1_arg_b_clcl_origin_data,
    uint4 clcl1_groups_b, uint4 clcl1_size_b, ulong4 clcl1_offset_b,
    uint clcl1_share, uint clcl1_period) {
  clcl1_Item clcl1_item;
  const uint clcl1_all = (uint)get_num_groups(0);
  const uint clcl1_round = (uint)get_group_id(0) / clcl1_period;
  const uint clcl1_turn = (uint)get_group_id(0) % clcl1_period;
  const uint clcl1_last_turns = clcl1_all % clcl1_period;
  const uint clcl1_firsts =
      clcl1_all / clcl1_period * clcl1_share + (clcl1_last_turns < clcl1_share ? clcl1_last_turns : clcl1_share);
  if (clcl1_turn < clcl1_share) {
    clcl1_item.groups = clcl1_groups_a;
    clcl1_item.size = clcl1_size_a;
    clcl1_item.offset = clcl1_offset_a;
    const uint clcl1_count = clcl1_groups_a.x * clcl1_groups_a.y * clcl1_groups_a.z;
    uint clcl1_next = clcl1_round * clcl1_share + clcl1_turn;
    if (clcl1_next >= clcl1_count) return;
    do {
      clcl1_item.id = clcl1_unflatten((uint)get_local_id(0), clcl1_size_a);
      clcl1_item.group = clcl1_unflatten(clcl1_next, clcl1_groups_a);
      if (clcl1_item.id.z < clcl1_size_a.z)
        clcl1_a_advance(clcl1_arg_a_data, clcl1_arg_a_step, clcl1_arg_a_clcl_first_group, clcl1_arg_a_clcl_groups, clcl1_arg_a_clcl_offset, clcl1_arg_a_clcl_origin_data, &clcl1_item);
      clcl1_next += clcl1_firsts;
    } while (clcl1_next < clcl1_count);
  } else {
    clcl1_item.groups = clcl1_groups_b;
    clcl1_item.size = clcl1_size_b;
    clcl1_item.offset = clcl1_offset_b;
    const uint clcl1_count = clcl1_groups_b.x * clcl1_groups_b.y * clcl1_groups_b.z;
    uint clcl1_next = clcl1_round * (clcl1_period - clcl1_share) + clcl1_turn - clcl1_share;
    if (clcl1_next >= clcl1_count) return;
    do {
      clcl1_item.id = clcl1_unflatten((uint)get_local_id(0), clcl1_size_b);
      clcl1_item.group = clcl1_unflatten(clcl1_next, clcl1_groups_b);
      if (clcl1_item.id.z < clcl1_size_b.z)
        clcl1_b_advance(clcl1_arg_b_data, clcl1_arg_b_step, clcl1_arg_b_clcl_first_group, clcl1_arg_b_clcl_groups, clcl1_arg_b_clcl_offset, clcl1_arg_b_clcl_origin_data, &clcl1_item);
      clcl1_next += clcl1_all - clcl1_firsts;
    } while (clcl1_next < clcl1_count);
  }
}
__kernel void clcl1_fused_once(
    global uint *clcl1_arg_a_data,
    uint clcl1_arg_a_step,
    ulong4 clcl1_arg_a_clcl_first_group,
    ulong4 clcl1_arg_a_clcl_groups,
    ulong4 clcl1_arg_a_clcl_offset,
    long clcl1_arg_a_clcl_origin_data,
    uint4 clcl1_groups_a, uint4 clcl1_size_a, ulong4 clcl1_offset_a,
    global uint *clcl1_arg_b_data,
    uint clcl1_arg_b_step,
    ulong4 clcl1_arg_b_clcl_first_group,
    ulong4 clcl1_arg_b_clcl_groups,
    ulong4 clcl1_arg_b_clcl_offset,
    long clcl1_arg_b_clcl_origin_data,
    uint4 clcl1_groups_b, uint4 clcl1_size_b, ulong4 clcl1_offset_b,
    uint clcl1_share, uint clcl1_period) {
  clcl1_Item clcl1_item;
  const uint clcl1_all = (uint)get_num_groups(0);
  const uint clcl1_round = (uint)get_group_id(0) / clcl1_period;
  const uint clcl1_turn = (uint)get_group_id(0) % clcl1_period;
  const uint clcl1_last_turns = clcl1_all % clcl1_period;
  const uint clcl1_firsts =
      clcl1_all / clcl1_period * clcl1_share + (clcl1_last_turns < clcl1_share ? clcl1_last_turns : clcl1_share);
  if (clcl1_turn < clcl1_share) {
    clcl1_item.groups = clcl1_groups_a;
    clcl1_item.size = clcl1_size_a;
    clcl1_item.offset = clcl1_offset_a;
    const uint clcl1_count = clcl1_groups_a.x * clcl1_groups_a.y * clcl1_groups_a.z;
    uint clcl1_next = clcl1_round * clcl1_share + clcl1_turn;
    if (clcl1_next >= clcl1_count) return;
    do {
      clcl1_item.id = clcl1_unflatten((uint)get_local_id(0), clcl1_size_a);
      clcl1_item.group = clcl1_unflatten(clcl1_next, clcl1_groups_a);
      if (clcl1_item.id.z < clcl1_size_a.z)
        clcl1_a_advance(clcl1_arg_a_data, clcl1_arg_a_step, clcl1_arg_a_clcl_first_group, clcl1_arg_a_clcl_groups, clcl1_arg_a_clcl_offset, clcl1_arg_a_clcl_origin_data, &clcl1_item);
      clcl1_next += clcl1_firsts;
    } while (0);
  } else {
    clcl1_item.groups = clcl1_groups_b;
    clcl1_item.size = clcl1_size_b;
    clcl1_item.offset = clcl1_offset_b;
    const uint clcl1_count = clcl1_groups_b.x * clcl1_groups_b.y * clcl1_groups_b.z;
    uint clcl1_next = clcl1_round * (clcl1_period - clcl1_share) + clcl1_turn - clcl1_share;
    if (clcl1_next >= clcl1_count) return;
    do {
      clcl1_item.id = clcl1_unflatten((uint)get_local_id(0), clcl1_size_b);
      clcl1_item.group = clcl1_unflatten(clcl1_next, clcl1_groups_b);
      if (clcl1_item.id.z < clcl1_size_b.z)
        clcl1_b_advance(clcl1_arg_b_data, clcl1_arg_b_step, clcl1_arg_b_clcl_first_group, clcl1_arg_b_clcl_groups, clcl1_arg_b_clcl_offset, clcl1_arg_b_clcl_origin_data, &clcl1_item);
      clcl1_next += clcl1_all - clcl1_firsts;
    } while (0);
  }
}
