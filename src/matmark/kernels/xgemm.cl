// C = alpha A B + beta C for GPUs, with all three column-major as in BLAS.
//
// A work-group of MDIMC x NDIMC threads computes an MWG x NWG tile of C, a slice of KWG steps of K at a time, of which
// KWI are unrolled. A thread holds its share in registers, as vectors of VWM along M and VWN along N, which are
// adjacent or (STRM, STRN) a work-group's width apart. With SA and SB the slice goes through local memory.
//
// The next slice is fetched while this one is multiplied, and with AHEAD so are the next step's vectors. With two
// BUFFERS a slice costs one barrier. KDIMC teams share a slice's steps and add up at the end, which fills a card when
// C has few tiles. With PAIR, neighbouring threads read the same vectors of A, which local memory serves in half the time.

#define TEAM (MDIMC * NDIMC)
#define STEPS (KWG / KDIMC)
#define PITCH_B (TILE_N + !PACK)  // the padding spreads a transposing store over the banks
#define SLICE_A (KWG * TILE_M)
#define SLICE_B (KWG * PITCH_B)
#define SUMS_M (OWN_M * UNITS)
#define SUMS_N (OWN_N * VWN)

#if SA || SB
#define WAIT() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define WAIT()
#endif
#define FETCH_NEXT() fetch(next_a, next_b, thread, a + stride_a, b + stride_b, m, k, rows, columns, 0)
#define STAGE()                                                                              \
    if (SA) FOR_STAGED_A slice_a[DEPTH_A * TILE_M + PLACE_A] = next_a[across][down].vector;  \
    if (SB) FOR_STAGED_B slice_b[DEPTH_B * PITCH_B + PLACE_B] = next_b[across][down].vector; \
    WAIT()

#if SA
#define STEP_A(step) (slice_a + (team * STEPS + (step)) * TILE_M)
#else
#define STEP_A(step) ((global const vectorM*)a + (team * STEPS + (step)) * TILE_M)
#endif
#if SB
#define STEP_B(step) (slice_b + (team * STEPS + (step)) * PITCH_B)
#else
#define STEP_B(step) ((global const vectorN*)b + (team * STEPS + (step)) * TILE_N)
#endif
#define READ(into_a, into_b, step)                                                               \
    UNROLLED(i, OWN_M) into_a[i].vector = STEP_A(step)[PLACE(STRM, TILE_M, MDIMC, thread_m, i)]; \
    UNROLLED(j, OWN_N) into_b[j].vector = STEP_B(step)[PLACE(STRN, TILE_N, NDIMC, thread_n, j)]

// ORDER 1 and 2 go back and forth along M or N, so that each product shares a factor with the one before.
FUNCTION void multiply(unit sums[SUMS_N][SUMS_M], const splitM* a, const splitN* b) {
    UNROLLED(product, SUMS_M * SUMS_N) {
        const int length = ORDER == 2 ? SUMS_N : SUMS_M, line = product / length;
        const int along = (ORDER > 0) & line ? length - 1 - product % length : product % length;
        const int i = ORDER == 2 ? line : along, j = ORDER == 2 ? along : line;
        sums[j][i] += a[i / UNITS].units[i % UNITS] * b[j / VWN].scalars[j % VWN];
    }
}

// Multiplies one step. With AHEAD its vectors are in hand, and those of `following` are read meanwhile.
#if AHEAD
#define STEP(step, following)                                         \
    {                                                                 \
        splitM ahead_a[OWN_M];                                        \
        splitN ahead_b[OWN_N];                                        \
        READ(ahead_a, ahead_b, following);                            \
        multiply(sums, now_a, now_b);                                 \
        UNROLLED(i, OWN_M) now_a[i].vector = ahead_a[i].vector;       \
        UNROLLED(j, OWN_N) now_b[j].vector = ahead_b[j].vector;       \
    }
#else
#define STEP(step, following)         \
    {                                 \
        READ(now_a, now_b, step);     \
        multiply(sums, now_a, now_b); \
    }
#endif

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void xgemm(const int m, const int n, const int k, const factor alpha, const factor beta,
           IN(real) a, IN(real) b, OUT(real) c) {
    const int thread = get_local_id(0), team = KDIMC > 1 ? thread / TEAM : 0, member = thread - team * TEAM;
    const int thread_m = (member >> PAIR) % MDIMC, thread_n = ((member >> PAIR) / MDIMC << PAIR) + (member & PAIR);
    const int first_row = get_group_id(0) * MWG, first_column = get_group_id(1) * NWG;
    const int rows = m - first_row, columns = n - first_column;
    // The short slice comes first, so that the loop checks no bounds.
    const int missing = PACK ? 0 : k == 0 ? KWG : (KWG - k % KWG) % KWG;
    const long stride_a = PACK ? KWG * MWG : (long)KWG * m, stride_b = PACK ? KWG * NWG : KWG;
    a += PACK ? (long)first_row * k : first_row - (long)missing * m;
    b += (long)first_column * k - missing;

    local vectorM buffers_a[SA ? BUFFERS * SLICE_A : 1];
    local vectorN buffers_b[SB ? BUFFERS * SLICE_B : 1];
    local vectorM* slice_a = buffers_a;
    local vectorN* slice_b = buffers_b;
    staged_a next_a;
    staged_b next_b;
    splitM now_a[OWN_M];
    splitN now_b[OWN_N];
    unit sums[SUMS_N][SUMS_M];
    UNROLLED(j, SUMS_N) UNROLLED(i, SUMS_M) sums[j][i] = 0;

    fetch(next_a, next_b, thread, a, b, m, k, rows, columns, missing);
    STAGE();
    if (EARLY) if (k > KWG) FETCH_NEXT();
    if (AHEAD) { READ(now_a, now_b, 0); }
    for (int left = k + missing - KWG, other = BUFFERS - 1; left >= 0; left -= KWG, other = -other) {
        if (!EARLY) if (left > 0) FETCH_NEXT();
        // With AHEAD, the slice's last step waits until the next slice is staged, and reads its first.
#pragma unroll 1
        for (int step = 0; step < STEPS - AHEAD * KWI; step += KWI) UNROLLED(inner, KWI) STEP(step + inner, step + inner + 1)
        if (AHEAD) UNROLLED(inner, KWI - 1) STEP(STEPS - KWI + inner, STEPS - KWI + inner + 1)

        if (BUFFERS == 1) WAIT();
        if ((SA & SB) | (left > 0)) a += stride_a, b += stride_b;
        slice_a += SA * other * SLICE_A, slice_b += SB * other * SLICE_B;
        STAGE();
        if (EARLY) if (left > KWG) FETCH_NEXT();
        if (AHEAD) STEP(STEPS - 1, 0)
    }

#if KDIMC > 1
    local unit partial[(KDIMC - 1) * SUMS_M * TEAM];
    UNROLLED(j, SUMS_N) {
        if (team > 0) UNROLLED(i, SUMS_M) partial[((team - 1) * SUMS_M + i) * TEAM + member] = sums[j][i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (team == 0) UNROLLED(i, (KDIMC - 1) * SUMS_M) sums[j][i % SUMS_M] += partial[i * TEAM + member];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
    c += (size_t)first_column * m + first_row;
    UNROLLED(j, SUMS_N) UNROLLED(i, OWN_M) {
        const int column = PLACE(STRN, TILE_N, NDIMC, thread_n, j / VWN) * VWN + j % VWN;
        const int row = PLACE(STRM, TILE_M, MDIMC, thread_m, i) * VWM;
        if (team == 0 && column < columns && row < rows)
            update(c + (size_t)column * m + row, rows - row, &sums[j][i * UNITS], alpha, beta);
    }
}
