// One link of a chain of 32 x 32 products: C = A B, or with `adds` C += A B. A thread computes one element.

KERNEL void link_product(const int adds, IN(float) a, IN(float) b, OUT(float) c) {
    const int row = GLOBAL_ID / SIDE, column = GLOBAL_ID % SIDE;
    float sum = adds ? c[GLOBAL_ID] : 0;
#pragma unroll
    for (int step = 0; step < SIDE; ++step) sum += a[row * SIDE + step] * b[step * SIDE + column];
    c[GLOBAL_ID] = sum;
}
