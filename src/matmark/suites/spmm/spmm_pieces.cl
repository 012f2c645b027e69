// Y = A X for row-major X and Y, with the matrix in slices of pieces.
//
// An item is an entry, or a dense block of SIDE × SIDE. A row of items is cut into pieces of limited length. A team of
// LANES threads takes a piece and a tile of X's columns. Each thread keeps WORDS words of every row of the block in
// registers, so that a word of X is loaded once for the whole block. A word is PARTS adjacent reals,
// and holds whole scalars.
// HEIGHT pieces make a slice, in which their items are interleaved, so that a warp's loads of the matrix are adjacent.
// A slice is as wide as its longest piece, and the column -1 pads the others.
//
// The pieces of a row that was cut go to `partials`, and `add_pieces` sums them in a fixed order.

#define NO_TARGET -1  // of a piece that only fills the last slice. A target of -2 - i is the partial sum i
#define UNROLLED _Pragma("unroll")
#define NUMBERS (WORDS * PARTS)
#ifdef __CUDACC__
#define GROUP_BARRIER() __syncthreads()
// Lets a kernel use the registers that so many resident groups leave it. Without this, the compiler saves registers by
// waiting for one load before it starts the next.
#define RESIDENT_GROUPS(count) __launch_bounds__(GROUP, count)
#else
#define GROUP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define RESIDENT_GROUPS(count)
#endif

#if PARTS == 1
typedef real word;
#define EACH_PART(DO) DO(0, )
#elif PARTS == 2
typedef JOIN(REAL, 2) word;
#define EACH_PART(DO) DO(0, .x) DO(1, .y)
#else
typedef JOIN(REAL, 4) word;
#define EACH_PART(DO) DO(0, .x) DO(1, .y) DO(2, .z) DO(3, .w)
#endif

// Reads a word into `parts`, or zeros unless it `is_there`.
FUNCTION void load_word(IN(word) address, const bool is_there, real* parts) {
    word whole;
#define CLEAR(index, member) whole member = 0;
    EACH_PART(CLEAR)
    if (is_there) whole = *address;
#define UNPACK(index, member) parts[index] = whole member;
    EACH_PART(UNPACK)
}

FUNCTION word packed(const real* parts) {
    word whole;
#define PACK(index, member) whole member = parts[index];
    EACH_PART(PACK)
    return whole;
}

// Writes a word of Y. Nothing reads it again, so it should be the first to leave the cache.
FUNCTION void store_result(OUT(word) address, const word whole) {
#if PTX >= 70 && PARTS == 4
    asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(address), "f"(whole.x), "f"(whole.y), "f"(whole.z), "f"(whole.w));
#elif PTX >= 70 && PARTS == 2 && REAL_BYTES == 8
    asm volatile("st.global.cs.v2.f64 [%0], {%1, %2};" ::"l"(address), "d"(whole.x), "d"(whole.y));
#else
    *address = whole;
#endif
}

// Sums a piece's products. `x` is the thread's first word in X's first row, and `words_left` counts from there.
// The loads of UNROLL items are in flight together, and with them those of the next items' columns.
FUNCTION void sum_piece(const int width, IN(int) columns, IN(scalar) values, IN(word) x, const uint cols,
                        const uint row_words, const int words_left, const bool skips_gaps, real sums[SIDE][NUMBERS]) {
    UNROLLED for (int down = 0; down < SIDE; ++down)
        UNROLLED for (int number = 0; number < NUMBERS; ++number) sums[down][number] = 0;
    int next[UNROLL];
    UNROLLED for (int item = 0; item < UNROLL; ++item) next[item] = item < width ? columns[item * HEIGHT] : -1;

    _Pragma("unroll 1") for (int left = width; left > 0; left -= UNROLL) {
        real elements[UNROLL][SIDE][NUMBERS];
        scalar block[UNROLL][SIDE * SIDE];
        UNROLLED for (int item = 0; item < UNROLL; ++item) {
            const bool is_item = next[item] >= 0;
            UNROLLED for (int across = 0; across < SIDE; ++across) {
                const uint row = next[item] + across;
                const bool is_row = is_item && (!IS_RAGGED || row < cols);
                UNROLLED for (int at = 0; at < WORDS; ++at)
                    load_word(x + (size_t)row * row_words + at * LANES, is_row && (!IS_RAGGED || at * LANES < words_left),
                              elements[item][across] + at * PARTS);
            }
            UNROLLED for (int place = 0; place < SIDE * SIDE; ++place)
                block[item][place] = is_item ? values[(item * SIDE * SIDE + place) * HEIGHT] : as_scalar(0);
        }
        columns += UNROLL * HEIGHT;
        values += UNROLL * SIDE * SIDE * HEIGHT;
        UNROLLED for (int item = 0; item < UNROLL; ++item) next[item] = item + UNROLL < left ? columns[item * HEIGHT] : -1;

        UNROLLED for (int item = 0; item < UNROLL; ++item)
            UNROLLED for (int place = 0; place < SIDE * SIDE; ++place) {
                const scalar value = block[item][place];
                if (skips_gaps && IS_PADDING(value)) continue;
                UNROLLED for (int number = 0; number < NUMBERS; number += SCALAR_PARTS)
                    add_product(sums[place / SIDE] + number, value, scalar_at(elements[item][place % SIDE] + number));
            }
    }
}

// Each tile of X has `tile_groups` groups. They are numbered together, so that those in work share a tile in the cache.
KERNEL RESIDENT_GROUPS(4) void spmm_pieces(const uint rows, const uint cols, const uint row_words, const uint slices,
                                           const uint tile_groups, IN(uint) slice_starts, IN(int) targets,
                                           IN(int) columns, IN(scalar) values, IN(word) x, OUT(word) y,
                                           OUT(word) partials) {
    const uint thread = GROUP_ID % tile_groups * GROUP + LOCAL_ID, piece = thread / LANES, slice = piece / HEIGHT;
    if (slice >= slices) return;
    const uint first_word = GROUP_ID / tile_groups * LANES * WORDS + thread % LANES;
    const int words_left = (int)row_words - (int)first_word;
    const uint first_step = slice_starts[slice], width = slice_starts[slice + 1] - first_step;
    const int target = targets[piece];
    columns += (size_t)first_step * HEIGHT + piece % HEIGHT;
    values += (size_t)first_step * SIDE * SIDE * HEIGHT + piece % HEIGHT;

    real sums[SIDE][NUMBERS];
    sum_piece(width, columns, values, x + first_word, cols, row_words, words_left, false, sums);
#if SIDE > 1
    // A gap in a block is minus zero, which harms a sum only where X is not finite. Only then is it worth a test.
    real total = 0;
    UNROLLED for (int down = 0; down < SIDE; ++down)
        UNROLLED for (int number = 0; number < NUMBERS; ++number) total += sums[down][number];
    if (total != total) sum_piece(width, columns, values, x + first_word, cols, row_words, words_left, true, sums);
#endif

    if (target == NO_TARGET) return;
    UNROLLED for (int down = 0; down < SIDE; ++down)
        UNROLLED for (int at = 0; at < WORDS; ++at) {
            const uint row = (target < 0 ? -2 - target : target) * SIDE + down;
            const size_t place = (size_t)row * row_words + first_word + at * LANES;
            if (IS_RAGGED && at * LANES >= words_left) continue;
            if (target < 0) partials[place] = packed(sums[down] + at * PARTS);
            else if (!IS_RAGGED || row < rows) store_result(y + place, packed(sums[down] + at * PARTS));
        }
}

#define PARTIALS_IN_FLIGHT 8

// Sums the pieces of the rows that were cut. `cuts` has each one's block row, first partial sum and number of pieces.
// The first `long_cuts` have a group for every `lanes` of their words. The others have a thread for each word.
KERNEL void add_pieces(const uint rows, const uint row_words, const uint all_cuts, const uint long_cuts, const uint lanes,
                       IN(int) cuts, IN(word) partials, OUT(word) y) {
    LOCAL real shared_sums[PARTS][SUM_GROUP];
    const uint words = SIDE * row_words, groups_per_cut = (words + lanes - 1) / lanes;
    const uint long_groups = long_cuts * groups_per_cut;
    const bool is_long = GROUP_ID < long_groups;
    const uint thread = (GROUP_ID - long_groups) * SUM_GROUP + LOCAL_ID;
    const uint cut = is_long ? GROUP_ID / groups_per_cut : long_cuts + thread / words;
    const uint at = is_long ? GROUP_ID % groups_per_cut * lanes + LOCAL_ID % lanes : thread % words;
    const uint first_piece = is_long ? LOCAL_ID / lanes : 0, stride = is_long ? SUM_GROUP / lanes : 1;
    const bool has_word = cut < all_cuts && at < words;
    const uint block_row = has_word ? cuts[3 * cut] : 0, first_partial = has_word ? cuts[3 * cut + 1] : 0;
    const uint pieces = has_word ? cuts[3 * cut + 2] : 0;

    real sum[PARTS] = {0};
    for (uint batch = first_piece; batch < pieces; batch += PARTIALS_IN_FLIGHT * stride) {
        real parts[PARTIALS_IN_FLIGHT][PARTS];
        UNROLLED for (int turn = 0; turn < PARTIALS_IN_FLIGHT; ++turn) {
            const uint piece = batch + turn * stride;
            load_word(partials + (size_t)(first_partial + piece) * words + at, piece < pieces, parts[turn]);
        }
        UNROLLED for (int turn = 0; turn < PARTIALS_IN_FLIGHT; ++turn)
            UNROLLED for (int part = 0; part < PARTS; ++part) sum[part] += parts[turn][part];
    }
    for (uint distance = is_long ? SUM_GROUP / 2 : 0; distance >= lanes; distance /= 2) {
        if (LOCAL_ID >= distance && LOCAL_ID < 2 * distance)
            UNROLLED for (int part = 0; part < PARTS; ++part) shared_sums[part][LOCAL_ID] = sum[part];
        GROUP_BARRIER();
        if (LOCAL_ID < distance)
            UNROLLED for (int part = 0; part < PARTS; ++part) sum[part] += shared_sums[part][LOCAL_ID + distance];
    }
    if (has_word && first_piece == 0 && block_row * SIDE + at / row_words < rows)
        y[(size_t)block_row * words + at] = packed(sum);
}
