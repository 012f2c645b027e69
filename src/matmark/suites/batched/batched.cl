// Brook's matmult8: `count` independent products of 8 x 8 matrices. Each operand is sixteen streams of float4, and
// stream 4q + r holds row r of quadrant q: top left, top right, bottom left, bottom right.
//
// A pass writes OUTPUTS of C's streams from `first` on, and reads only what those need. A thread writes PER_THREAD of
// them for one product. A group's first ADJACENT threads take adjacent products, so that every access coalesces, and
// its other threads take the same products' other streams, and find the operands in the cache.

#define STREAM(operand, stream) operand[(size_t)(stream) * count + product]
#ifdef __CUDACC__
#define ADD_SCALED(sum, factor, row) \
    sum.x += factor * row.x, sum.y += factor * row.y, sum.z += factor * row.z, sum.w += factor * row.w
#else
#define ADD_SCALED(sum, factor, row) sum += factor * row
#endif

KERNEL void matmult8(const int count, const int pass, IN(float4) a, IN(float4) b, OUT(float4) c) {
    const uint product = GROUP_ID * ADJACENT + LOCAL_ID % ADJACENT;
    const uint first_of_pass = OUTPUTS < 16 ? pass * OUTPUTS : 0;
    const uint first = first_of_pass + (PER_THREAD < OUTPUTS ? LOCAL_ID / ADJACENT * PER_THREAD : 0);
    if (product >= count) return;
#pragma unroll
    for (uint own = 0; own < PER_THREAD; ++own) {
        const uint output = first + own, top_or_bottom = output & 8, left_or_right = output & 4, row = output & 3;
        float4 sum = {0, 0, 0, 0};
#pragma unroll
        for (uint middle = 0; middle < 2; ++middle) {
            const float4 factors = STREAM(a, top_or_bottom + 4 * middle + row);
            const uint rows = 8 * middle + left_or_right;
            const float4 b0 = STREAM(b, rows), b1 = STREAM(b, rows + 1);
            const float4 b2 = STREAM(b, rows + 2), b3 = STREAM(b, rows + 3);
            ADD_SCALED(sum, factors.x, b0);
            ADD_SCALED(sum, factors.y, b1);
            ADD_SCALED(sum, factors.z, b2);
            ADD_SCALED(sum, factors.w, b3);
        }
        STREAM(c, output) = sum;
    }
}
