// auto: a team of 32 threads takes one slice, whose slots lie side by side, so every load of the matrix coalesces.
// A thread walks one row, or with its neighbours a long one. layouts/slices.py builds the layout.
//
// A slot's column is a base that the 32 threads share, plus an offset of 0, 1, 2 or 4 bytes, whichever the slice
// needs; with 0 bytes the offset is the thread's lane. Padding is minus zero, and never enters a sum.
// SORTED: rows are sorted by length within windows, and `places` says which row of its window a thread has.
// SHARED_ROWS: some rows have several threads. UNROLL: how many slots are fetched before the first is used.

#if __CUDA_ARCH__ >= 700
// The matrix is read once, so it must not push x out of the first-level cache.
#define STREAM_AS(type, result, suffix, constraint)                                                      \
    FUNCTION result stream(const type* address) {                                                        \
        result value;                                                                                    \
        asm("ld.global.nc.L1::no_allocate." suffix " %0, [%1];" : "=" constraint(value) : "l"(address)); \
        return value;                                                                                    \
    }
STREAM_AS(double, double, "f64", "d")
STREAM_AS(float, float, "f32", "f")
STREAM_AS(uint, uint, "u32", "r")
STREAM_AS(unsigned short, uint, "u16", "r")
STREAM_AS(unsigned char, uint, "u8", "r")
#else
#define stream(address) (*(address))
#endif

#if REAL_BYTES == 8 && defined(__CUDACC__)
#define IS_PADDING(value) (__double_as_longlong(value) == (1ull << 63))
#else
#define IS_PADDING(value) ((value) == 0 && signbit(value))
#endif

// `column` is an expression in `slot`. All of a step's loads are issued before any is waited for.
#define WALK(column)                                                                    \
    for (int done = 0; done < width; done += UNROLL) {                                  \
        real factors[UNROLL], elements[UNROLL];                                         \
        uint columns[UNROLL];                                                           \
        _Pragma("unroll") for (int ahead = 0; ahead < UNROLL; ++ahead) {                \
            const int slot = done + ahead;                                              \
            columns[ahead] = slot < width ? (column) : 0;                               \
            factors[ahead] = slot < width ? stream(values + 32 * slot) : (real)-0.0f;   \
        }                                                                               \
        _Pragma("unroll") for (int ahead = 0; ahead < UNROLL; ++ahead)                  \
            elements[ahead] = done + ahead < width ? x[columns[ahead]] : 0;             \
        _Pragma("unroll") for (int ahead = 0; ahead < UNROLL; ++ahead)                  \
            sum += factors[ahead] * (IS_PADDING(factors[ahead]) ? 0 : elements[ahead]); \
    }
#define OFFSET(type) stream((GLOBAL const type*)offsets + 32 * slot + lane)

#define HEADERS_AHEAD 16384

// A header holds the slice's first slot, where its offsets start, its first row or its window's, and its shape.
KERNEL void sliced(const int rows, IN(int4) headers, IN(unsigned short) places, IN(uint) bases,
                   IN(unsigned char) offsets, IN(real) values, IN(real) x, OUT(real) y, OUT(real) pieces) {
    const uint lane = LOCAL_ID % 32, slice = GROUP_ID * (GROUP / 32) + LOCAL_ID / 32;
    const int4 header = headers[slice];
#ifdef __CUDACC__
    // Every other load waits for the header, so fetch those of a later group into the second-level cache.
    if (LOCAL_ID == 0 && GROUP_ID + HEADERS_AHEAD / (GROUP / 32) < gridDim.x)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(headers + slice + HEADERS_AHEAD));
#endif
    const int width = header.w >> 16, offset_bytes = header.w >> 8 & 255, team = header.w & 255;
#if SORTED
    const uint place = places[(size_t)slice * 32 + lane];
#else
    const uint place = lane / TEAM;
#endif
    bases += header.x;
    values += (size_t)header.x * 32 + lane;
    offsets += (size_t)header.y * 32;

    real sum = 0;
    if (offset_bytes == 0) WALK(bases[slot] + lane)
    else if (offset_bytes == 1) WALK(bases[slot] + OFFSET(unsigned char))
    else if (offset_bytes == 2) WALK(bases[slot] + OFFSET(unsigned short))
    else WALK(OFFSET(uint))

    // A row's threads are adjacent, a power of two, and aligned; `team` is the most that any row of the slice has.
    bool stores = place != IDLE;
#if SHARED_ROWS && defined(__CUDACC__)
    for (int distance = 1; distance < team; distance *= 2) {
        const real more = __shfl_xor_sync(~0u, sum, distance);
        if (__shfl_xor_sync(~0u, place, distance) == place) sum += more, stores &= !(lane & distance);
    }
#elif SHARED_ROWS
    LOCAL real sums[GROUP];
    LOCAL uint place_of[GROUP];
    sums[LOCAL_ID] = sum;
    place_of[LOCAL_ID] = place;
    TEAM_BARRIER();
    stores = stores && (lane == 0 || place_of[LOCAL_ID - 1] != place);
    for (int next = 1; stores && next < team && lane + next < 32 && place_of[LOCAL_ID + next] == place; ++next)
        sum += sums[LOCAL_ID + next];
#endif
    const uint row = header.z + place;
    if (stores && row < rows) y[row] = sum;
#if SORTED
    else if (stores) pieces[row - rows] = sum;
#endif
}

// One thread for each row that was cut up. Its first piece is in y already.
KERNEL void join_pieces(const int cut_rows, IN(int) row_of, IN(int) starts, IN(real) pieces, OUT(real) y) {
    const uint cut = GLOBAL_ID;
    if (cut >= cut_rows) return;
    real sum = 0;
    for (int piece = starts[cut]; piece < starts[cut + 1]; ++piece) sum += pieces[piece];
    y[row_of[cut]] += sum;
}
