// C = A B on Hopper, by wgmma with TMA and warp specialisation.
//
// One block stays on each multiprocessor and takes 128 x 256 tiles in turn. One thread of its first warpgroup has TMA
// copy slices 64 deep into a ring of STAGES buffers, and runs ahead into the next tile. The other two warpgroups each
// multiply 64 rows, straight from shared memory. A CLUSTER of blocks works on tiles that lie one below the other, so
// each block fetches its share of their common slice of B and multicasts it.
// Results leave through two small buffers for each warp, which TMA writes out while the next products begin.

#define BYTES_A (128 * 128)  // a row of 64 halves is one 128-byte swizzle
#define BOX_BYTES_B (64 * 128)  // B's slice is four boxes of 64 steps by 64 columns
#define STAGE_BYTES (BYTES_A + 4 * BOX_BYTES_B)
#define BOX_BYTES_C (16 * 128)  // a warp's 16 rows by 32 floats
static_assert(SHARED_BYTES == STAGES * (STAGE_BYTES + 16) + 16 * BOX_BYTES_C + ALIGNMENT_BYTES, "the launcher must agree");

struct TensorMap { unsigned char opaque[128]; };

FUNCTION void wait_for(const uint barrier, const uint parity) {
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 "@!done bra again; }"
                 :: "r"(barrier), "r"(parity) : "memory");
}

FUNCTION void arrive_in_block(const uint barrier, const uint block) {
    asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                 "mbarrier.arrive.shared::cluster.b64 _, [there]; }"
                 :: "r"(barrier), "r"(block) : "memory");
}

FUNCTION void load_box(const uint target, const TensorMap* map, const int x, const int y, const uint barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];"
                 :: "r"(target), "l"(map), "r"(x), "r"(y), "r"(barrier) : "memory");
}

FUNCTION void load_box_for_all(const uint target, const TensorMap* map, const int x, const int y, const uint barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3}], [%4], %5;"
                 :: "r"(target), "l"(map), "r"(x), "r"(y), "r"(barrier), "h"((unsigned short)((1 << CLUSTER) - 1))
                 : "memory");
}

FUNCTION void cluster_barrier() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// A matrix in shared memory with the 128-byte swizzle, whose groups of eight rows are 1024 bytes apart.
FUNCTION unsigned long long descriptor(const uint address, const uint bytes_between_boxes) {
    return (address & 0x3FFFF) >> 4 | bytes_between_boxes >> 4 << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

#define SUMS_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)

// 64 x 256 x 16, added to `d` or replacing it. The last flag says that B's rows run along N.
FUNCTION void multiply(float (&d)[128], const unsigned long long a, const unsigned long long b, const int adds) {
    asm volatile(
        "{ .reg .pred adds; setp.ne.b32 adds, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, "
        "%23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, "
        "%44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, "
        "%65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, "
        "%86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, "
        "%106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, "
        "%123, %124, %125, %126, %127 "
        "}, %128, %129, adds, 1, 1, 0, 1; }"
        : SUMS_64(0), SUMS_64(64) : "l"(a), "l"(b), "r"(adds));
}

template <int PENDING> FUNCTION void await_products(float (&d)[128]) {
    asm volatile("wgmma.wait_group.sync.aligned %128;" : SUMS_64(0), SUMS_64(64) : "n"(PENDING) : "memory");
}

// A warp's 16 rows of the tile, whose corner in C is (x, y).
FUNCTION void store(const float (&d)[128], const uint boxes, const TensorMap* map, const int x, const int y) {
    const int lane = threadIdx.x % 32;
    UNROLLED(part, 8) {
        const uint box = boxes + part % 2 * BOX_BYTES_C;
        if (lane == 0) asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
        __syncwarp();
        UNROLLED(i, 8) {
            const int row = lane / 4 + 8 * (i % 2), chunk = i / 2 * 2 + lane % 4 / 2;
            asm volatile("st.shared.v2.f32 [%0], {%1, %2};"
                         :: "r"(box + 128 * row + 16 * (chunk ^ lane / 4) + 8 * (lane % 2)),
                            "f"(d[16 * part + 2 * i]), "f"(d[16 * part + 2 * i + 1]) : "memory");
        }
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        __syncwarp();
        if (lane == 0)
            asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                         "cp.async.bulk.commit_group;" :: "l"(map), "r"(x + 32 * part), "r"(y), "r"(box) : "memory");
    }
}

// A place in the ring. The parity flips on each lap, as the barriers' does.
struct Turn {
    uint stage = 0, parity = 0;
    __device__ void advance() { if (++stage == STAGES) stage = 0, parity ^= 1; }
};

// `maps` are those of A, B and C.
KERNEL void __launch_bounds__(384, 1) __cluster_dims__(CLUSTER, 1, 1)
tuned(const int m, const int n, const int k, const TensorMap* maps) {
    const uint ring = shared_start(), boxes_c = ring + STAGES * STAGE_BYTES;
    const uint full = boxes_c + 16 * BOX_BYTES_C, empty = full + 8 * STAGES;
    const int rank = blockIdx.x % CLUSTER, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int rows = m / (128 * CLUSTER), columns = n / 256;
    const int first = blockIdx.x / CLUSTER, clusters = gridDim.x / CLUSTER;
    if (threadIdx.x == 0) {
        UNROLLED(stage, STAGES) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(full + 8 * stage) : "memory");
            asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                         :: "r"(empty + 8 * stage), "n"(8 * CLUSTER) : "memory");
        }
        // The host wrote the maps, perhaps where others lay that TMA still remembers.
        UNROLLED(i, 3)
            asm volatile("fence.proxy.tensormap::generic.acquire.sys [%0], 128;" :: "l"(maps + i) : "memory");
        asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
    }
    cluster_barrier();

    Turn turn;
    if (warp < 4) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        for (int number = first; threadIdx.x == 0 && number < rows * columns; number += clusters) {
            const int2 tile = tile_place(number, rows, columns);
            for (int step = 0; step < k; step += 64, turn.advance()) {
                const uint stage = ring + turn.stage * STAGE_BYTES, barrier = full + 8 * turn.stage;
                wait_for(empty + 8 * turn.stage, turn.parity ^ 1);
                asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                             :: "r"(barrier), "n"(STAGE_BYTES) : "memory");
                load_box(stage, maps, step, 128 * (tile.x * CLUSTER + rank), barrier);
                UNROLLED(i, 4 / CLUSTER) {
                    const int box = rank * (4 / CLUSTER) + i;
                    const uint target = stage + BYTES_A + box * BOX_BYTES_B;
                    load_box_for_all(target, maps + 1, 256 * tile.y + 64 * box, step, barrier);
                }
            }
        }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        const auto release = [&](const uint stage) { if (lane < CLUSTER) arrive_in_block(empty + 8 * stage, lane); };
        float d[128] = {};
        for (int number = first; number < rows * columns; number += clusters) {
            uint previous = 0;
            for (int step = 0; step < k; step += 64, previous = turn.stage, turn.advance()) {
                const uint stage = ring + turn.stage * STAGE_BYTES, own_a = stage + (warp / 4 - 1) * (BYTES_A / 2);
                wait_for(full + 8 * turn.stage, turn.parity);
                asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
                UNROLLED(part, 4) {
                    const uint in_a = own_a + 32 * part, in_b = stage + BYTES_A + 16 * 128 * part;
                    multiply(d, descriptor(in_a, 16), descriptor(in_b, BOX_BYTES_B), step | part);
                }
                asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
                if (step > 0) release(previous);
            }
            await_products<0>(d);
            release(previous);
            const int2 tile = tile_place(number, rows, columns);
            const int x = 256 * tile.y, y = 128 * (tile.x * CLUSTER + rank) + 16 * (warp - 4);
            store(d, boxes_c + 2 * (warp - 4) * BOX_BYTES_C, maps + 2, x, y);
        }
        if (lane == 0) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    }
    __syncwarp();
    cluster_barrier();  // no block may leave while another can still signal its barriers
}
