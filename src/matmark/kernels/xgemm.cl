// C = alpha A B + beta C, with C column-major as in BLAS, tuned by CLBlast's 14 parameters.
//
// A and B arrive packed (xgemm_pack.cl): one zero-padded panel for each tile, so only the store checks bounds.
// A work-group of MDIMC x NDIMC threads computes an MWG x NWG tile of C, KWG steps of K at a time, of which KWI are
// unrolled. A thread holds its share in registers, as vectors of VWM along M and VWN along N, which are adjacent or
// (STRM, STRN) a work-group's width apart. With SA and SB a step's slice of A and B goes through local memory, loaded
// by the same threads arranged MDIMA and NDIMB wide; the next slice is fetched while this one is multiplied.

#pragma OPENCL FP_CONTRACT ON

#if VWM == 1
typedef real realM;
#else
typedef JOIN(REAL, VWM) realM;
#endif
#if VWN == 1
typedef real realN;
#else
typedef JOIN(REAL, VWN) realN;
#endif
typedef union { realM vector; real scalars[VWM]; } splitM;
typedef union { realN vector; real scalars[VWN]; } splitN;

#define THREADS (MDIMC * NDIMC)
#define TILE_M (MWG / VWM)  // widths, in vectors
#define TILE_N (NWG / VWN)
#define OWN_M (TILE_M / MDIMC)
#define OWN_N (TILE_N / NDIMC)

// The place in a tile's width of the i-th vector of one of `threads` threads.
#define PLACE(strided, width, threads, thread, i) \
    ((strided) ? (i) * (threads) + (thread) : (thread) * ((width) / (threads)) + (i))

// Runs `statement` for each vector that this thread stages: `own` counts them, and `at` is its place in the slice.
#define FOR_STAGED(strided, width, threads, statement)                                        \
    _Pragma("unroll") for (int own = 0; own < KWG * (width) / THREADS; ++own) {               \
        const int across = own % ((width) / (threads)), down = own / ((width) / (threads));   \
        const int at = (down * (THREADS / (threads)) + thread / (threads)) * (width) +        \
                       PLACE(strided, width, threads, thread % (threads), across);            \
        statement;                                                                            \
    }
#define FOR_STAGED_A(statement) FOR_STAGED(STRM, TILE_M, MDIMA, statement)
#define FOR_STAGED_B(statement) FOR_STAGED(STRN, TILE_N, NDIMB, statement)

kernel __attribute__((reqd_work_group_size(MDIMC, NDIMC, 1)))
void xgemm(const int m, const int n, const int padded_k, const real alpha, const real beta,
           IN(realM) panels_a, IN(realN) panels_b, OUT(real) c) {
    const int thread_m = get_local_id(0), thread_n = get_local_id(1), thread = thread_n * MDIMC + thread_m;
    global const realM* a = panels_a + get_group_id(0) * (size_t)padded_k * TILE_M;
    global const realN* b = panels_b + get_group_id(1) * (size_t)padded_k * TILE_N;

    realM sums[OWN_N * VWN][OWN_M];
#pragma unroll
    for (int i = 0; i < OWN_N * VWN * OWN_M; ++i) sums[i / OWN_M][i % OWN_M] = (realM)0;

#if SA
    local realM slice_a[KWG * TILE_M];
    realM next_a[KWG * TILE_M / THREADS];
    FOR_STAGED_A(next_a[own] = a[at])
#else
#define slice_a a
#endif
#if SB
    local realN slice_b[KWG * TILE_N];
    realN next_b[KWG * TILE_N / THREADS];
    FOR_STAGED_B(next_b[own] = b[at])
#else
#define slice_b b
#endif

    for (int left = padded_k; left > 0; left -= KWG, a += KWG * TILE_M, b += KWG * TILE_N) {
#if SA
        FOR_STAGED_A(slice_a[at] = next_a[own])
#endif
#if SB
        FOR_STAGED_B(slice_b[at] = next_b[own])
#endif
#if SA || SB
        barrier(CLK_LOCAL_MEM_FENCE);
        const int ahead = left > KWG ? KWG : 0;  // the last step fetches itself again, which spares a branch
#endif
#if SA
        FOR_STAGED_A(next_a[own] = a[ahead * TILE_M + at])
#endif
#if SB
        FOR_STAGED_B(next_b[own] = b[ahead * TILE_N + at])
#endif

#pragma unroll 1
        for (int outer = 0; outer < KWG; outer += KWI) {
#pragma unroll
            for (int inner = 0; inner < KWI; ++inner) {
                const int k = outer + inner;
                realM from_a[OWN_M];
#pragma unroll
                for (int i = 0; i < OWN_M; ++i)
                    from_a[i] = slice_a[k * TILE_M + PLACE(STRM, TILE_M, MDIMC, thread_m, i)];
#pragma unroll
                for (int j = 0; j < OWN_N; ++j) {
                    splitN from_b;
                    from_b.vector = slice_b[k * TILE_N + PLACE(STRN, TILE_N, NDIMC, thread_n, j)];
#pragma unroll
                    for (int lane = 0; lane < VWN; ++lane) {
#pragma unroll
                        for (int i = 0; i < OWN_M; ++i) sums[j * VWN + lane][i] += from_a[i] * from_b.scalars[lane];
                    }
                }
            }
        }
#if SA || SB
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }

#pragma unroll
    for (int j = 0; j < OWN_N * VWN; ++j) {
        const int column = get_group_id(1) * NWG + PLACE(STRN, TILE_N, NDIMC, thread_n, j / VWN) * VWN + j % VWN;
#pragma unroll
        for (int i = 0; i < OWN_M; ++i) {
            const int row = get_group_id(0) * MWG + PLACE(STRM, TILE_M, MDIMC, thread_m, i) * VWM;
            if (column < n && row < m) {
                global real* target = c + (size_t)column * m + row;
                // With beta 0, C is not read: it may hold NaN.
                if (m % VWM == 0) {
                    global realM* whole = (global realM*)target;
                    *whole = beta == 0 ? alpha * sums[j][i] : alpha * sums[j][i] + beta * *whole;
                } else {
                    splitM part;
                    part.vector = alpha * sums[j][i];
                    for (int lane = 0; lane < min(VWM, m - row); ++lane)
                        target[lane] = beta == 0 ? part.scalars[lane] : part.scalars[lane] + beta * target[lane];
                }
            }
        }
    }
}
