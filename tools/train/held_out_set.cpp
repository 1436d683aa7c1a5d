// Every result is a smooth function of the inputs, so that devices that round differently agree.
#include "train/workloads.hpp"

namespace clcl::train {

std::span<const Workload> held_out_set() {
  // clang-format off
  static const std::vector<Workload> set{
    {"options", "call_prices", {in("spot", {0.25, 2}), in("strike", {0.25, 2}),
                                in("years", {0.25, 2}), out("price", {0.25, 2})},
     {{0.25, 1}, line}, {32, 4}, R"(
      if (x >= n / 4) return;
      int i = y * (n / 4) + x;
      float spread = 0.3f * sqrt(years[i]);
      float d = (log(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
      float owed = strike[i] * exp(-0.02f * years[i]);
      price[i] = bias + 0.5f * (spot[i] * erfc(-d * M_SQRT1_2_F) -
                                owed * erfc((spread - d) * M_SQRT1_2_F));)"},
    {"nbody", "gravity", {in("bodies", {8, 1}), out("pull", {6, 1})}, {{2, 1}}, {64}, R"(
      if (x >= 2 * n) return;
      float3 own = vload4(x, bodies).xyz, sum = 0;
      for (int j = 0; j < 2 * n; ++j) {
        float4 other = vload4(j, bodies);
        float3 d = other.xyz - own;
        float inverse = rsqrt(dot(d, d) + 0.01f);
        sum += d * (other.w * inverse * inverse * inverse);
      }
      vstore3(sum / n + bias, x, pull);)"},
    {"kmeans", "nearest_centre", {in("points", {0.5, 2}), in("centres", {256}),
                                  out("nearest", {1. / 16, 2})},
     {line, {1. / 16, 1}}, {128, 1}, R"(
      if (x >= n) return;
      float least = INFINITY;
      for (int c = 0; c < 32; ++c) {
        float sum = 0;
        for (int k = 0; k < 8; ++k) {
          float d = points[(k * (n / 16) + y) * n + x] - centres[8 * c + k];
          sum += d * d;
        }
        least = fmin(least, sum);
      }
      nearest[y * n + x] = least + bias;)"},
    {"heat", "heat_step", {in("t", square), in("power", square), out("next", square)},
     {line, line}, {16, 16}, R"(
      int i = y * n + x;
      float around = t[y * n + max(x - 1, 0)] + t[y * n + min(x + 1, n - 1)] +
                     t[max(y - 1, 0) * n + x] + t[min(y + 1, n - 1) * n + x];
      next[i] = t[i] + 0.1f * (around - 4 * t[i] + power[i]) + bias;)"},
    {"transpose", "transpose_tiles", {in("a", square), out("b", square)},
     {line, line}, {16, 16}, R"(
      local float tile[16][17];
      int u = get_local_id(0), v = get_local_id(1);
      tile[v][u] = a[y * n + x];
      barrier(CLK_LOCAL_MEM_FENCE);
      b[(x - u + v) * n + y - v + u] = tile[u][v] + bias;)"},
    {"softmax", "log_partition", {in("scores", square), out("total", line)}, {line}, {32}, R"(
      if (x >= n) return;
      float most = -INFINITY, sum = 0;
      for (int j = 0; j < n; ++j) most = fmax(most, scores[x * n + j]);
      for (int j = 0; j < n; ++j) sum += exp(scores[x * n + j] - most);
      total[x] = most + log(sum) + bias;)"},
    {"fourier", "uneven_transform", {in("times", line), in("signal", line),
                                     out("spectrum", {2, 1})}, {line}, {64}, R"(
      if (x >= n) return;
      float2 sum = 0;
      for (int k = 0; k < n; ++k) {
        float phase = 20 * times[k] * x / n;
        sum += signal[k] * (float2)(cos(phase), -sin(phase));
      }
      vstore2(sum / n + bias, x, spectrum);)"},
    {"tridiagonal", "tridiagonal_sweep", {in("diagonal", square), in("right", square),
                                    out("last", line)}, {line}, {64}, R"(
      if (x >= n) return;
      float upper = 0, value = 0;
      for (int i = 0; i < n; ++i) {
        upper = 1 / (2 + diagonal[i * n + x] - upper);
        value = (right[i * n + x] - value) * upper;
      }
      last[x] = value + bias;)"},
    {"paths", "shortest_paths", {in("cost", {1. / 16, 2}), out("shorter", {1. / 16, 2})},
     {{0.25, 1}, {0.25, 1}}, {16, 4}, R"(
      int m = n / 4;
      if (x >= m) return;
      float least = INFINITY;
      for (int k = 0; k < m; ++k) least = fmin(least, cost[y * m + k] + cost[k * m + x]);
      shorter[y * m + x] = least + bias;)"},
    {"dot", "row_dots", {in("a", square), in("b", square), out("dots", line)},
     {{64}, line}, {64, 1}, R"(
      local float part[64];
      float sum = 0;
      for (int j = x; j < n; j += 64) sum += a[y * n + j] * b[y * n + j];
      part[x] = sum;
      for (int reach = 32; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (x < reach) part[x] += part[x + reach];
      }
      if (x == 0) dots[y] = part[0] / n + bias;)"}};
  // clang-format on
  return set;
}

} // namespace clcl::train
