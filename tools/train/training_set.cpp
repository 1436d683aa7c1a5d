// The algorithms of five Parboil and fifteen PolyBench programs. Matrices are n by n, in rows.
#include "train/workloads.hpp"

namespace clcl::train {

std::span<const Workload> training_set() {
  // clang-format off
  static const std::vector<Workload> set{
    {"bfs", "bfs_level", {in("edges", {4, 2}, square), in("level", square, {8}),
                          out("next", square)}, {square}, {256}, R"(
      int own = level[x];
      if (own > 2)
        for (int e = 0; e < 4; ++e)
          if (level[edges[4 * x + e]] == 1) { own = 2; break; }
      next[x] = own;)"},
    {"cutcp", "cutoff_potential", {in("atoms", {4, 1}), out("potential", square)},
     {line, line}, {16, 8}, R"(
      local float4 near[16];
      float3 point = (float3)(0.5f + x / (float)n, 0.5f + y / (float)n, 0.4f);
      float sum = 0;
      for (int first = 0; first < n; first += 16) {
        if (get_local_id(1) == 0) near[get_local_id(0)] = vload4(first + get_local_id(0), atoms);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; ++k) {
          float3 d = near[k].xyz - point;
          float r2 = dot(d, d), fade = 1 - 2 * r2;
          if (r2 < 0.5f) sum += near[k].w * rsqrt(r2) * fade * fade;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      potential[y * n + x] = sum;)"},
    {"sgemm", "tiled_product", {in("a", square), in("b", square), in_out("c", square)},
     {line, line}, {16, 16}, R"(
      local float left[16][16], right[16][16];
      int u = get_local_id(0), v = get_local_id(1);
      float sum = 0;
      for (int t = 0; t < n; t += 16) {
        left[v][u] = a[y * n + t + u];
        right[v][u] = b[(t + v) * n + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; ++k) sum += left[v][k] * right[k][u];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      c[y * n + x] = 2 * sum + 0.5f * c[y * n + x];)"},
    {"spmv", "sparse_product", {in("values", square), in("columns", square, {1. / 16, 2}),
                                in("lengths", {1. / 16, 2}, {17}), in("v", {1. / 16, 2}),
                                out("w", {1. / 16, 2})}, {{1. / 16, 2}}, {128}, R"(
      int rows = n * n / 16;
      if (x >= rows) return;
      float sum = 0;
      for (int k = 0; k < lengths[x]; ++k) sum += values[k * rows + x] * v[columns[k * rows + x]];
      w[x] = sum;)"},
    {"sad", "block_differences", {in("frame", square, {256}), in("before", square, {256}),
                                  out("sums", square)}, {{4, 1}, {0.25, 1}}, {64, 1}, R"(
      int left = x / 16 * 4, top = y * 4, dx = x % 4 - 2, dy = x / 4 % 4 - 2, sum = 0;
      for (int j = top; j < top + 4; ++j)
        for (int i = left; i < left + 4; ++i)
          sum += abs(frame[j * n + i] -
                     before[clamp(j + dy, 0, n - 1) * n + clamp(i + dx, 0, n - 1)]);
      sums[y * 4 * n + x] = sum;)"},
    {"sad", "larger_blocks", {in("small", square), out("large", {0.25, 2})},
     {{2, 1}, {0.125, 1}}, {32, 2}, R"(
      int at = 8 * y * n + x / 16 * 32 + x % 16, below = at + 4 * n;
      large[y * 2 * n + x] = small[at] + small[at + 16] + small[below] + small[below + 16];)"},
    {"atax", "atax_rows", {in("a", square), in("v", line), out("t", line)}, {line}, {32}, R"(
      if (x >= n) return;
      float sum = 0;
      for (int j = 0; j < n; ++j) sum += a[x * n + j] * v[j];
      t[x] = sum;)"},
    {"atax", "atax_columns", {in("a", square), in("t", line), out("w", line)}, {line}, {32}, R"(
      if (x >= n) return;
      float sum = 0;
      for (int i = 0; i < n; ++i) sum += a[i * n + x] * t[i];
      w[x] = sum;)"},
    {"bicg", "bicg_direction", {in("a", square), in("p", line), out("q", line)}, {line}, {256}, R"(
      if (x >= n) return;
      q[x] = 0;
      for (int j = 0; j < n; ++j) q[x] += a[x * n + j] * p[j];)"},
    {"bicg", "bicg_residual", {in("a", square), in("r", line), out("s", line)}, {line}, {256}, R"(
      if (x >= n) return;
      s[x] = 0;
      for (int i = 0; i < n; ++i) s[x] += r[i] * a[i * n + x];)"},
    {"correlation", "column_means", {in("a", square), out("mean", line)}, {line}, {256}, R"(
      if (x >= n) return;
      float sum = 0;
      for (int i = 0; i < n; ++i) sum += a[i * n + x];
      mean[x] = sum / n;)"},
    {"correlation", "column_deviations", {in("a", square), in("mean", line), out("sigma", line)},
     {line}, {256}, R"(
      if (x >= n) return;
      float sum = 0;
      for (int i = 0; i < n; ++i) sum += (a[i * n + x] - mean[x]) * (a[i * n + x] - mean[x]);
      sigma[x] = sum > 1e-6f ? sqrt(sum / n) : 1;)"},
    {"correlation", "standardise", {in("mean", line), in("sigma", line), in_out("a", square)},
     {line, line}, {32, 8}, R"(
      if (x < n) a[y * n + x] = (a[y * n + x] - mean[x]) / (sqrt((float)n) * sigma[x]);)"},
    {"correlation", "correlate", {in("a", square), out("r", square)}, {line}, {256}, R"(
      if (x >= n) return;
      r[x * n + x] = 1;
      for (int j = x + 1; j < n; ++j) {
        float sum = 0;
        for (int i = 0; i < n; ++i) sum += a[i * n + x] * a[i * n + j];
        r[x * n + j] = r[j * n + x] = sum;
      })"},
    {"gesummv", "summed_products", {in("a", square), in("b", square), in("v", line),
                                    out("w", line)}, {line}, {256}, R"(
      if (x >= n) return;
      float av = 0, bv = 0;
      for (int j = 0; j < n; ++j) av += a[x * n + j] * v[j], bv += b[x * n + j] * v[j];
      w[x] = 2 * av + 3 * bv;)"},
    {"syr2k", "rank_2k_update", {in("a", square), in("b", square), in_out("c", square)},
     {line, line}, {32, 8}, R"(
      if (x >= n) return;
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[x * n + k] + b[y * n + k] * a[x * n + k];
      c[y * n + x] = 2 * sum + 0.5f * c[y * n + x];)"},
    {"syrk", "rank_k_update", {in("a", square), in_out("c", square)}, {line, line}, {32, 8}, R"(
      if (x >= n) return;
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[y * n + k] * a[x * n + k];
      c[y * n + x] = 2 * sum + 0.5f * c[y * n + x];)"},
    {"2dconv", "convolve_plane", {in("a", square), out("b", square)}, {line, line}, {32, 8}, R"(
      if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
      int i = y * n + x;
      b[i] = 0.1f * a[i - n - 1] + 0.3f * a[i - n] - 0.2f * a[i - n + 1] + 0.6f * a[i - 1] +
             0.9f * a[i] - 0.4f * a[i + 1] + 0.7f * a[i + n - 1] - 0.8f * a[i + n] +
             0.5f * a[i + n + 1];)"},
    {"3dconv", "convolve_volume", {in("a", {8, 2}), out("b", {8, 2})}, {line, line}, {32, 8}, R"(
      if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
      for (int z = 1; z < 7; ++z) {
        float sum = 0;
        for (int k = -1; k <= 1; ++k)
          for (int j = -1; j <= 1; ++j) {
            int i = ((z + k) * n + y + j) * n + x;
            sum += (4 + k - 2 * j) * (a[i - 1] + 2 * a[i] - 3 * a[i + 1]);
          }
        b[(z * n + y) * n + x] = sum;
      })"},
    {"gemm", "general_product", {in("a", square), in("b", square), in_out("c", square)},
     {line, line}, {32, 8}, R"(
      if (x >= n) return;
      c[y * n + x] *= 0.5f;
      for (int k = 0; k < n; ++k) c[y * n + x] += 2 * a[y * n + k] * b[k * n + x];)"},
    {"gramschmidt", "column_norm", {in("a", square), out("norm", {1})}, {{1}}, {64}, R"(
      if (x != 0) return;
      float sum = 0;
      for (int i = 0; i < n; ++i) sum += a[i * n] * a[i * n];
      *norm = sqrt(sum);)"},
    {"gramschmidt", "unit_column", {in("a", square), in("norm", {1}), out("q", line)},
     {line}, {256}, R"(
      if (x < n) q[x] = a[x * n] / *norm;)"},
    {"gramschmidt", "project_out", {in("q", line), in_out("a", square), out("r", line)},
     {line}, {256}, R"(
      if (x < 1 || x >= n) return;
      float along = 0;
      for (int i = 0; i < n; ++i) along += q[i] * a[i * n + x];
      r[x] = along /= n;
      for (int i = 0; i < n; ++i) a[i * n + x] -= along * q[i];)"},
    {"2mm", "thin_product", {in("a", {32, 1}), in("b", {32, 1}), out("t", square)},
     {line, line}, {32, 8}, R"(
      if (x >= n) return;
      float sum = 0;
      for (int k = 0; k < 32; ++k) sum += a[y * 32 + k] * b[k * n + x];
      t[y * n + x] = 2 * sum;)"},
    {"2mm", "narrow_product", {in("t", square), in("c", {32, 1}), in_out("d", {32, 1})},
     {{32}, line}, {32, 8}, R"(
      float sum = 0.5f * d[y * 32 + x];
      for (int k = 0; k < n; ++k) sum += t[y * n + k] * c[k * 32 + x];
      d[y * 32 + x] = sum;)"},
    // It makes all three of (AB)(CD).
    {"3mm", "plain_product", {in("a", square), in("b", square), out("c", square)},
     {line, line}, {16, 16}, R"(
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
      c[y * n + x] = sum;)"},
    {"covar", "feature_means", {in("a", square), out("mean", {0.25, 1})}, {{0.25, 1}}, {64}, R"(
      if (x >= n / 4) return;
      float sum = 0;
      for (int i = 0; i < 4 * n; ++i) sum += a[i * (n / 4) + x];
      mean[x] = sum / (4 * n);)"},
    {"covar", "centre", {in("mean", {0.25, 1}), in_out("a", square)},
     {{0.25, 1}, {4, 1}}, {32, 8}, R"(
      if (x < n / 4) a[y * (n / 4) + x] -= mean[x];)"},
    {"covar", "covariances", {in("a", square), out("c", {1. / 16, 2})},
     {{0.25, 1}, {0.25, 1}}, {16, 4}, R"(
      int m = n / 4;
      if (x >= m || y > x) return;
      float sum = 0;
      for (int i = 0; i < 4 * n; ++i) sum += a[i * m + x] * a[i * m + y];
      c[y * m + x] = c[x * m + y] = sum / (4 * n - 1);)"},
    {"fdtd-2d", "field_ey", {in("hz", square), in_out("ey", square)}, {line, line}, {32, 8}, R"(
      if (x >= n) return;
      int i = y * n + x;
      ey[i] = y == 0 ? bias : ey[i] - 0.5f * (hz[i] - hz[i - n]);)"},
    {"fdtd-2d", "field_ex", {in("hz", square), in_out("ex", square)}, {line, line}, {32, 8}, R"(
      int i = y * n + x;
      if (x > 0 && x < n) ex[i] -= 0.5f * (hz[i] - hz[i - 1]);)"},
    {"fdtd-2d", "field_hz", {in("ex", square), in("ey", square), in_out("hz", square)},
     {line, line}, {32, 8}, R"(
      int i = y * n + x;
      if (x < n - 1 && y < n - 1) hz[i] -= 0.7f * (ex[i + 1] - ex[i] + ey[i + n] - ey[i]);)"},
    {"mvt", "add_product", {in("a", square), in("v", line), in_out("w", line)}, {line}, {64}, R"(
      if (x >= n) return;
      for (int j = 0; j < n; ++j) w[x] += a[x * n + j] * v[j];)"},
    {"mvt", "add_transposed", {in("a", square), in("v", line), in_out("w", line)}, {line}, {64}, R"(
      if (x >= n) return;
      for (int j = 0; j < n; ++j) w[x] += a[j * n + x] * v[j];)"}};
  // clang-format on
  return set;
}

} // namespace clcl::train
