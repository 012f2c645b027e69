// Feeds Hopper's tensor cores, for kernels in which one block stays on each multiprocessor and takes tiles in turn.
//
// A tile is 128 x 256. One thread of the block's first warpgroup has TMA copy slices, 128 bytes deep, into a ring of
// STAGES buffers, and runs ahead into the next tile. The other two warpgroups each multiply 64 rows. A CLUSTER of
// blocks works on tiles that lie one below the other, so each fetches its share of their slice of B and multicasts it.

#define BOX_BYTES (64 * 128)  // a slice is two boxes of A, and then four of B
#define BYTES_A (2 * BOX_BYTES)
#define STAGE_BYTES (6 * BOX_BYTES)
#define RING_KERNEL(name) KERNEL void __launch_bounds__(384, 1) __cluster_dims__(CLUSTER, 1, 1) name
static_assert(SHARED_BYTES == STAGES * (STAGE_BYTES + 16) + SPARE_BYTES + ALIGNMENT_BYTES, "the launcher must agree");

struct __align__(64) TensorMap { unsigned char opaque[128]; };
struct Maps { TensorMap a, b, c; };

FUNCTION void wait_for(const uint barrier, const uint parity) {
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 "@!done bra again; }"
                 :: "r"(barrier), "r"(parity) : "memory");
}

FUNCTION void load_box(const uint target, const TensorMap& map, const int2 at, const uint barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];"
                 :: "r"(target), "l"(&map), "r"(at.x), "r"(at.y), "r"(barrier) : "memory");
}

FUNCTION void load_box_for_all(const uint target, const TensorMap& map, const int2 at, const uint barrier) {
    if (CLUSTER == 1) return load_box(target, map, at, barrier);
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3}], [%4], %5;"
                 :: "r"(target), "l"(&map), "r"(at.x), "r"(at.y), "r"(barrier), "h"((unsigned short)((1 << CLUSTER) - 1))
                 : "memory");
}

// It orders no data, since that would wait for all the thread's writes to reach memory.
FUNCTION void cluster_barrier() { asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory"); }

// The first row and column of this block's tile, when its cluster takes the given number of an m x n product's.
FUNCTION int2 corner_of(const int number, const int m, const int n) {
    const int2 tile = tile_place(number, (m - 1) / (128 * CLUSTER) + 1, (n - 1) / 256 + 1);
    return make_int2(128 * (tile.x * CLUSTER + blockIdx.x % CLUSTER), 256 * tile.y);
}

FUNCTION int tiles_of(const int m, const int n) { return ((m - 1) / (128 * CLUSTER) + 1) * ((n - 1) / 256 + 1); }

#define OWN_TILES(number, count) for (int number = blockIdx.x / CLUSTER; number < (count); number += gridDim.x / CLUSTER)

struct Ring {
    const uint start = shared_start(), spare = start + STAGES * STAGE_BYTES;
    const uint full = spare + SPARE_BYTES, empty = full + 8 * STAGES;
    uint stage = 0, parity = 0;  // which flips on each lap, as the barriers' does

    FUNCTION void advance() { if (++stage == STAGES) stage = 0, parity ^= 1; }

    // `in_a` and `in_b` give a box's coordinates, from its first row or column within the tile.
    template <class InA, class InB> FUNCTION void fetch(const Maps& maps, const InA in_a, const InB in_b) {
        const uint slice = start + stage * STAGE_BYTES, barrier = full + 8 * stage;
        wait_for(empty + 8 * stage, parity ^ 1);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(barrier), "n"(STAGE_BYTES) : "memory");
        UNROLLED(i, 4 / CLUSTER) {
            const int box = blockIdx.x % CLUSTER * (4 / CLUSTER) + i;
            load_box_for_all(slice + BYTES_A + box * BOX_BYTES, maps.b, in_b(64 * box), barrier);
        }
        UNROLLED(box, 2) load_box(slice + box * BOX_BYTES, maps.a, in_a(64 * box), barrier);
        advance();
    }

    // The addresses of this warpgroup's box of A, and of B.
    FUNCTION uint2 await_slice() {
        const uint slice = start + stage * STAGE_BYTES;
        wait_for(full + 8 * stage, parity);
        advance();
        return make_uint2(slice + (threadIdx.x / 128 - 1) * BOX_BYTES, slice + BYTES_A);
    }

    // The latest slice has the age 1.
    FUNCTION void release(const uint age) const {
        if (threadIdx.x % 32 < CLUSTER)
            asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                         "mbarrier.arrive.shared::cluster.b64 _, [there]; }"
                         :: "r"(empty + 8 * ((stage + STAGES - age) % STAGES)), "r"(threadIdx.x % 32) : "memory");
    }

    template <class Fetching, class Multiplying>
    FUNCTION void run(const Maps& maps, const Fetching fetching, const Multiplying multiplying) {
        if (threadIdx.x == 0) {
            asm volatile("prefetch.tensormap [%0]; prefetch.tensormap [%1];" :: "l"(&maps.a), "l"(&maps.b) : "memory");
            UNROLLED(i, STAGES) {
                asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(full + 8 * i) : "memory");
                asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(empty + 8 * i), "n"(8 * CLUSTER) : "memory");
            }
            asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
        }
        __syncthreads();
        cluster_barrier();
        if (threadIdx.x < 128) {
            asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
            if (threadIdx.x == 0) fetching();
        } else {
            asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
            multiplying();
        }
        __syncwarp();
        cluster_barrier();  // no block may leave while another can still signal its barriers
    }
};
