// Kernels with one variant, whose pairs are two builds.
#include "kernel.h"

#include <math.h>

static uint64_t matmul(int variant) {
    enum { N = 200 };
    static double a[N][N], b[N][N], c[N][N];
    for (int i = 0; i < N * N; i++) a[i / N][i % N] = b[i % N][i / N] = i % 7 + variant;
    for (int pass = 0; pass < 5; pass++)
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                for (int k = 0; k < N; k++) c[i][j] += a[i][k] * b[k][j];
    return (uint64_t)c[5][9];
}

static int smaller(int a, int b) {
    return a < b ? a : b;
}

static uint64_t edit_distance(int variant) {
    enum { N = 4500 };
    static char first[N], second[N];
    static int rows[2][N + 1];
    for (int i = 0; i < N; i++) {
        first[i] = (char)random_below(4);
        second[i] = (char)random_below(4);
        rows[0][i + 1] = i + 1 + variant;
    }
    for (int i = 0; i < N; i++) {
        int *above = rows[i % 2], *row = rows[1 - i % 2];
        row[0] = i + 1;
        for (int j = 0; j < N; j++)
            row[j + 1] =
                smaller(smaller(row[j], above[j + 1]) + 1, above[j] + (first[i] != second[j]));
    }
    return (uint64_t)rows[N % 2][N];
}

static NOINLINE void scale_and_add(float *to, const float *from, float factor, int count) {
    for (int i = 0; i < count; i++) to[i] += factor * from[i];
}

static uint64_t saxpy(int variant) {
    enum { N = 20000 };
    static float x[N], y[N];
    for (int i = 0; i < N; i++) x[i] = (float)(i % 5 + variant);
    for (int pass = 0; pass < 12000; pass++) scale_and_add(y, x, 0.5F, N - pass % 2);
    return (uint64_t)y[3];
}

static uint64_t blur(int variant) {
    enum { N = 512 };
    static uint8_t from[N][N], to[N][N];
    for (int i = 0; i < N * N; i++) from[i / N][i % N] = (uint8_t)(i + variant);
    for (int pass = 0; pass < 300; pass++) {
        for (int y = 1; y < N - 1; y++)
            for (int x = 1; x < N - 1; x++)
                to[y][x] = (uint8_t)((from[y - 1][x] + from[y + 1][x] + from[y][x - 1] +
                                      from[y][x + 1] + 4 * from[y][x]) /
                                     8);
        BARRIER();
    }
    return to[9][9];
}

static uint64_t bodies(int variant) {
    enum { N = 64 };
    static struct { double x, y, speed_x, speed_y; } all[N];
    for (int i = 0; i < N; i++) all[i].x = random_below(1000), all[i].y = i + variant;
    for (int step = 0; step < 4000; step++) {
        for (int i = 0; i < N; i++) {
            for (int j = 0; j < N; j++) {
                double dx = all[j].x - all[i].x, dy = all[j].y - all[i].y;
                double square = dx * dx + dy * dy + 1, pull = 1 / (square * sqrt(square));
                all[i].speed_x += dx * pull;
                all[i].speed_y += dy * pull;
            }
        }
        for (int i = 0; i < N; i++) all[i].x += all[i].speed_x, all[i].y += all[i].speed_y;
    }
    return (uint64_t)fabs(all[0].x);
}

int main(int argc, char **argv) {
    static const Kernel kernels[] = {{"matmul", matmul}, {"edit-distance", edit_distance},
                                     {"saxpy", saxpy},   {"blur", blur},
                                     {"bodies", bodies}, {0}};
    return run_kernel(kernels, argc, argv);
}
