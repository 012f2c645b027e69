// Stands in for xgemm_mma's ptx.h, in plain OpenCL. It knows nothing of the packing: the places of a lane's elements
// are those of the PTX ISA's "Matrix Fragments for mma.m16n8k8" (.f64) and "for mma.m16n8k16" (.f16).

// Inlining and unrolling would only lengthen the build. With static functions, PoCL 3.1 lets work-groups overwrite
// each other's local memory.
#undef FUNCTION
#define FUNCTION __attribute__((noinline))
#undef UNROLLED
#define UNROLLED(index, count) _Pragma("unroll 1") for (int index = 0; index < (count); ++index)

#define GROUP_OF(lane) ((lane) >> 2)  // groupID
#define IN_GROUP(lane) ((lane) % 4)   // threadID_in_group

#if REAL_BYTES == 8
#define K_OF_MMA 8
#define ROW_OF_A(lane, i) (GROUP_OF(lane) + ((i) == 0 || (i) == 2 ? 0 : 8))
#define COLUMN_OF_A(lane, i) (IN_GROUP(lane) + ((i) < 2 ? 0 : 4))
#define ROW_OF_B(lane, i) (IN_GROUP(lane) + 4 * (i))
#define ELEMENT(registers, i) (registers)[i]
#define SET_ELEMENT(registers, i, number) (registers)[i] = (number)
#else
#define K_OF_MMA 16
#define ROW_OF_A(lane, i) (GROUP_OF(lane) + ((i) < 2 || ((i) >= 4 && (i) < 6) ? 0 : 8))
#define COLUMN_OF_A(lane, i) (IN_GROUP(lane) * 2 + ((i) & 1) + ((i) < 4 ? 0 : 8))
#define ROW_OF_B(lane, i) (IN_GROUP(lane) * 2 + ((i) & 1) + ((i) < 2 ? 0 : 8))
#define ELEMENT(registers, i) vload_half(i, (const half*)(registers))
#define SET_ELEMENT(registers, i, number) vstore_half(number, i, (half*)(registers))

FUNCTION float2 widened(const word halves) { return (float2)(ELEMENT(&halves, 0), ELEMENT(&halves, 1)); }

FUNCTION word narrowed(const float2 pair) {
    word halves;
    SET_ELEMENT(&halves, 0, pair.x);
    SET_ELEMENT(&halves, 1, pair.y);
    return halves;
}
#endif
#define COLUMN_OF_B(lane, i) GROUP_OF(lane)
#define ROW_OF_C(lane, i) (GROUP_OF(lane) + ((i) < 2 ? 0 : 8))
#define COLUMN_OF_C(lane, i) (IN_GROUP(lane) * 2 + ((i) & 1))

// Where each warp's lanes put their fragments together.
typedef struct {
    factor a[16][K_OF_MMA];
    factor b[K_OF_MMA][8];
} matrices;

FUNCTION void contribute(local matrices* whole, const int lane, const word* a, const word* b) {
    for (int i = 0; i < 16 * K_OF_MMA / 32; ++i) whole->a[ROW_OF_A(lane, i)][COLUMN_OF_A(lane, i)] = ELEMENT(a, i);
    for (int i = 0; i < K_OF_MMA * 8 / 32; ++i) whole->b[ROW_OF_B(lane, i)][COLUMN_OF_B(lane, i)] = ELEMENT(b, i);
}

FUNCTION void accumulate(local const matrices* whole, const int lane, word* c) {
    for (int i = 0; i < 4; ++i) {
        factor sum = ELEMENT(c, i);
        for (int k = 0; k < K_OF_MMA; ++k) sum += whole->a[ROW_OF_C(lane, i)][k] * whole->b[k][COLUMN_OF_C(lane, i)];
        SET_ELEMENT(c, i, sum);
    }
}

FUNCTION void multiply_in(local matrices* whole, word* c, const word* a, const word* b) {
    contribute(whole, get_local_id(0) % 32, a, b);
    barrier(CLK_LOCAL_MEM_FENCE);
    accumulate(whole, get_local_id(0) % 32, c);
    barrier(CLK_LOCAL_MEM_FENCE);
}
#define mma(c, a, b) multiply_in(&meeting_places[get_local_id(0) / 32], c, a, b)

FUNCTION void load_cached(word* words, global const vector* address) {
    for (int i = 0; i < WORDS; ++i) words[i] = ((global const word*)address)[i];
}
#define load_once load_cached

FUNCTION void prefetch_to_l2(global const vector* address) {}
