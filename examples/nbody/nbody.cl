#include "parameters.h"

// The acceleration of each body under the gravity of all. A body is its position and, in w, its
// mass. Each work-group walks through the bodies a tile at a time, in local memory.
kernel __attribute__((reqd_work_group_size(TILE, 1, 1)))
void attract(global const float4 *bodies, global float4 *accelerations) {
  local float4 tile[TILE];
  float3 here = bodies[get_global_id(0)].xyz;
  float3 sum = 0;
  for (size_t t = 0; t < get_num_groups(0); t++) {
    tile[get_local_id(0)] = bodies[t * TILE + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TILE; j++) {
      float3 apart = tile[j].xyz - here;
      float closeness = rsqrt(dot(apart, apart) + SOFTENING);
      sum += tile[j].w * closeness * closeness * closeness * apart;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  accelerations[get_global_id(0)] = (float4)(sum, 0);
}
