// Computes y = A x for `auto`, on a matrix whose rows may have any lengths. layouts/tiles.cl builds the format.
//
// The matrix's items, which are entries or SIDE × SIDE blocks, are cut into tiles of equal size, wherever its rows end.
// A team of 32 threads takes ROUNDS tiles in turn, ITEMS items for each thread. A thread sums its items up to each
// row's end, and a segmented scan passes the rest on. What a team has left of its last row is its carry. The team in
// which that row ends adds the carries of the earlier ones.
//
// A tile has:
//   a header       x: its first row; y: its least column; w: the flags of layouts/tiles.h;
//                  z: if that first row ends in this tile, how many earlier teams share it
//   ends           a byte for each thread, with a bit for each of its items that ends a row
//   low_columns    for each item, the low 16 bits of its column's distance from the least one
//   high_columns   HIGH_BYTES more of that distance, which only a wide tile needs
//   values         SIDE² for each item. `down` and `across` are a value's row and column within its block
// With blocks, a header's row and column are those of blocks.

// A loop that is unrolled, so that the arrays which it indexes stay in registers.
#define UNROLLED(name, count) _Pragma("unroll") for (int name = 0; name < (count); ++name)

// `from_lane(value, lane)` returns the `value` that another thread of the team holds.
#if PTX
FUNCTION uint word_from_lane(const uint word, const uint lane) {
    uint found;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(found) : "r"(word), "r"(lane));
    return found;
}
FUNCTION real from_lane(const real value, const uint lane) {
    const bits own = BITS_OF(value);
#if REAL_BYTES == 8
    return REAL_OF((bits)word_from_lane(own >> 32, lane) << 32 | word_from_lane(own, lane));
#else
    return REAL_OF(word_from_lane(own, lane));
#endif
}
#endif

// Returns how many of the tile's rows end before this thread's items.
// With PTX, it sets `lanes_back` to how many threads back this thread's last row starts.
FUNCTION uint count_ends(IN(unsigned char) tile_ends, const uint own_ends, const uint lane, uint* lanes_back) {
    uint before = 0;
#if PTX
    uint lanes_that_end = 0;
    UNROLLED(item, ITEMS) {
        uint votes;
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                     : "=r"(votes)
                     : "r"(own_ends >> item & 1));
        before += popcount(votes & ((1u << lane) - 1)), lanes_that_end |= votes;
    }
    *lanes_back = min(lane, (uint)clz(lanes_that_end << (31 - lane)));
#else
    for (uint other = 0; other < lane; ++other) before += popcount((uint)tile_ends[other]);
#endif
    return before;
}

// Writes the SIDE elements of y that belong to a row of items. The last row of blocks may reach beyond the matrix.
FUNCTION void store_rows(OUT(scalar) y, const uint rows, const uint item_row, const real* sums) {
    UNROLLED(down, SIDE)
        if (SIDE == 1 || item_row * SIDE + down < rows) y[item_row * SIDE + down] = scalar_at(sums + down * SCALAR_PARTS);
}

// A carry passes between work-groups while they run, so it is stored and loaded past the first-level cache.
#if PTX
#if PTX >= 70
#define SCOPE "relaxed.gpu"
#else
#define SCOPE "volatile"
#endif
#if REAL_BYTES == 8
#define STORE_CARRY(place, value) asm volatile("st." SCOPE ".global.u64 [%0], %1;" ::"l"(place), "l"(value))
#define LOAD_CARRY(value, place) asm volatile("ld." SCOPE ".global.u64 %0, [%1];" : "=l"(value) : "l"(place))
#else
#define STORE_CARRY(place, value) asm volatile("st." SCOPE ".global.u32 [%0], %1;" ::"l"(place), "r"(value))
#define LOAD_CARRY(value, place) asm volatile("ld." SCOPE ".global.u32 %0, [%1];" : "=r"(value) : "l"(place))
#endif
#define PREFETCH_L2(place) asm volatile("prefetch.global.L2 [%0];" ::"l"(place))
#define LOADS_AT_ONCE (SIDE == 1 ? 4 : 1)

// Adds every 32nd of `count` carries, from number `first` on, to `sums`, and clears them for the next product.
// It waits for each, which is safe since the card has started the earlier teams first. The order is fixed, so that
// a product always gives the same bits.
FUNCTION void add_earlier_carries(GLOBAL bits* carries, const uint first, const uint count, real* sums) {
#pragma unroll 1
    for (uint next = first; next < count; next += 32 * LOADS_AT_ONCE) {
        bits found[LOADS_AT_ONCE][SUMS];
        GLOBAL bits* place = carries + (size_t)next * CARRY_PITCH;
        for (bool is_waiting = true; is_waiting;) {
            is_waiting = false;
            UNROLLED(ahead, LOADS_AT_ONCE) UNROLLED(sum, SUMS) {
                found[ahead][sum] = 0;
                if (next + 32 * ahead < count)
                    LOAD_CARRY(found[ahead][sum], place + 32 * CARRY_PITCH * ahead + sum);
            }
            UNROLLED(ahead, LOADS_AT_ONCE) UNROLLED(sum, SUMS) is_waiting |= found[ahead][sum] == NO_CARRY;
        }
        UNROLLED(ahead, LOADS_AT_ONCE) UNROLLED(sum, SUMS) {
            sums[sum] += REAL_OF(found[ahead][sum]);
            if (next + 32 * ahead < count) place[32 * CARRY_PITCH * ahead + sum] = NO_CARRY;
        }
    }
}
#else
#define STORE_CARRY(place, value) *(place) = (value)
#define PREFETCH_L2(place)
#endif

KERNEL void tiles(const uint rows, const uint cols, IN(int4) headers, IN(unsigned char) ends,
                  IN(unsigned short) low_columns, IN(high_bits) high_columns, IN(scalar) values, GLOBAL bits* carries,
                  IN(scalar) x, OUT(scalar) y) {
#if !PTX
    LOCAL real tails[SUMS][GROUP];
#endif
    const uint lane = LOCAL_ID % 32, team = GLOBAL_ID / 32;
    carries += (size_t)team * CARRY_PITCH;
    if (lane == 0) PREFETCH_L2(carries);
    real carry[SUMS], open_sums[SUMS];  // of the team's last row so far, and of a first row that earlier teams share
    uint open_row = ~0u, earlier_teams = 0, flags = 0;
    UNROLLED(sum, SUMS) carry[sum] = open_sums[sum] = 0;

#pragma unroll 1
    for (uint round = 0; round < ROUNDS; ++round) {
        const uint tile = team * ROUNDS + round;
        const size_t first = (size_t)tile * ITEMS * 32;

        // Load the thread's items, and the elements of x that they multiply.
        const int4 header = headers[tile];
        const uint own_ends = stream1(ends + (size_t)tile * 32 + lane);
        uint columns[ITEMS], high_parts[ITEMS], lanes_back;
        scalar factors[ITEMS][SIDE * SIDE], elements[ITEMS][SIDE];
        UNROLLED(item, ITEMS) columns[item] = stream2(low_columns + first + item * 32 + lane), high_parts[item] = 0;
        UNROLLED(item, ITEMS) UNROLLED(value, SIDE * SIDE)
            factors[item][value] = stream(values + (first + item * 32) * (SIDE * SIDE) + value * 32 + lane);
#if HIGH_BYTES
        if (header.w & IS_WIDE)
            UNROLLED(item, ITEMS) high_parts[item] = JOIN(stream, HIGH_BYTES)(high_columns + first + item * 32 + lane);
#endif
        UNROLLED(item, ITEMS) UNROLLED(across, SIDE) {
            const uint column = (header.y + columns[item] + (high_parts[item] << 16)) * SIDE + across;
            elements[item][across] = x[SIDE == 1 ? column : min(column, cols - 1)];
        }
        const uint ends_before = count_ends(ends + (size_t)tile * 32, own_ends, lane, &lanes_back);

        // Multiply. `head` is the sum up to the thread's first end of a row, and `tail` that after its last.
        // A row that lies between two of its ends is complete, and is stored at once.
        real head[SUMS], tail[SUMS];
        UNROLLED(sum, SUMS) head[sum] = 0, tail[sum] = lane == 0 ? carry[sum] : 0;
        UNROLLED(item, ITEMS) {
            UNROLLED(down, SIDE) UNROLLED(across, SIDE)
                ADD_UNLESS_PADDING(tail + down * SCALAR_PARTS, factors[item][down * SIDE + across], elements[item][across]);
            if (own_ends >> item & 1) {
                const uint earlier = popcount(own_ends & ((1 << item) - 1));
                if (earlier) store_rows(y, rows, header.x + ends_before + earlier, tail);
                UNROLLED(sum, SUMS) head[sum] = earlier ? head[sum] : tail[sum], tail[sum] = 0;
            }
        }

        // The segmented scan: `carry` becomes what the threads before hold of this one's first row.
        // The first thread gets the last one's, which the team's next tile continues.
#if PTX
        UNROLLED(step, 5) UNROLLED(sum, SUMS) {
            const real from_earlier = from_lane(tail[sum], lane - (1 << step));
            tail[sum] += lanes_back >> step ? from_earlier : 0;
        }
        UNROLLED(sum, SUMS) carry[sum] = from_lane(tail[sum], lane - 1);
#else
        UNROLLED(sum, SUMS) tails[sum][LOCAL_ID] = tail[sum], carry[sum] = 0;
        TEAM_BARRIER();
        for (int other = own_ends || lane == 0 ? (int)(lane + 31) % 32 : -1; other >= 0; --other) {
            UNROLLED(sum, SUMS) carry[sum] += tails[sum][LOCAL_ID - lane + other];
            if (ends[(size_t)tile * 32 + other]) break;
        }
        TEAM_BARRIER();
#endif

        // Store the thread's first row. With PTX, one that earlier teams share stays open until their carries come.
        UNROLLED(sum, SUMS) head[sum] += lane > 0 ? carry[sum] : 0;
        if (PTX && header.z && own_ends && ends_before == 0) {
            open_row = header.x;
            UNROLLED(sum, SUMS) open_sums[sum] = head[sum];
        } else if (own_ends) {
            store_rows(y, rows, header.x + ends_before, head);
        }
        earlier_teams += header.z, flags = header.w;
    }

    // Leave the team's carry. The `min` turns a NaN whose bits are NO_CARRY into another NaN.
    if (lane == 0 && flags & IS_CUT)
        UNROLLED(sum, SUMS) STORE_CARRY(carries + sum, min((bits)BITS_OF(carry[sum]), NO_CARRY - 1));
#if PTX
    // Finish the open row. All threads fetch carries if there are several; otherwise the one that holds the row does.
    if (earlier_teams == 0) return;
    carries -= (size_t)earlier_teams * CARRY_PITCH;
    if (earlier_teams > 1) {
        add_earlier_carries(carries, lane, earlier_teams, open_sums);
        UNROLLED(step, 5) UNROLLED(sum, SUMS) open_sums[sum] += from_lane(open_sums[sum], lane ^ 1 << step);
    } else if (open_row != ~0u) {
        add_earlier_carries(carries, 0, 1, open_sums);
    }
    if (open_row != ~0u) store_rows(y, rows, open_row, open_sums);
#endif
}

// Other devices may not wait for another group, so there a second kernel adds the carries, a thread for each tile.
KERNEL void add_carries(const uint rows, const uint count, IN(int4) headers, IN(real) carries,
                        OUT(real) y) {
    const uint tile = GLOBAL_ID;
    if (tile >= count || headers[tile].z == 0) return;
    const uint first = headers[tile].x * SUMS;  // of y's reals
    for (uint sum = 0; sum < SUMS && first + sum < rows * SCALAR_PARTS; ++sum) {
        real total = 0;
        for (uint team = tile / ROUNDS - headers[tile].z; team < tile / ROUNDS; ++team)
            total += carries[(size_t)team * CARRY_PITCH + sum];
        y[first + sum] += total;
    }
}
