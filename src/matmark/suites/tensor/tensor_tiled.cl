// The tensor-core sample's reference method, without tensor cores. A thread computes one element of C, and its group
// stages SIDE x SIDE squares of A and B in local memory. Halves are only stored, so a device needs no half arithmetic.

#ifdef __CUDACC__
#define GROUP_BARRIER() __syncthreads()
typedef unsigned short stored_half;
FUNCTION float widened(const stored_half* values, const size_t index) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(values[index]));
    return value;
}
#else
#define GROUP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define stored_half half
#define widened(values, index) vload_half(index, values)
#endif

KERNEL void tiled(const int n, const int k, IN(stored_half) a, IN(stored_half) b, OUT(float) c) {
    LOCAL float square_a[SIDE][SIDE], square_b[SIDE][SIDE];
    const int x = LOCAL_ID % SIDE, y = LOCAL_ID / SIDE;
    const size_t row = GROUP_ID / (n / SIDE) * SIDE + y, column = GROUP_ID % (n / SIDE) * SIDE + x;
    float sum = 0;
    for (size_t first = 0; first < k; first += SIDE) {
        square_a[y][x] = widened(a, row * k + first + x);
        square_b[y][x] = widened(b, (first + y) * n + column);
        GROUP_BARRIER();
#pragma unroll
        for (int step = 0; step < SIDE; ++step) sum += square_a[y][step] * square_b[step][x];
        GROUP_BARRIER();
    }
    c[row * n + column] = sum;
}
