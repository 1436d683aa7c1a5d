// The kernels that the tests of the interfaces embed.

kernel void add(global int *values, int amount) { values[get_global_id(0)] += amount; }

kernel void number(global int *values) { values[get_global_id(0)] = get_global_id(0); }

kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void reverse_groups(global int *values, local int *scratch) {
  scratch[3 - get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = scratch[get_local_id(0)];
}

kernel void smooth(global const int *in, global int *out, int n) {
  int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = (in[i - n] + in[i - 1] + in[i] + in[i + 1] + in[i + n]) % 1000;
}

kernel void take_turns(global int *counter, global int *values) { values[atomic_inc(counter)]++; }
