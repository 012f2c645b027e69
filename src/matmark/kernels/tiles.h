// What the fast tensor-core kernels share.

#define ALIGNMENT_BYTES 1024
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

// The row and column of the tile with this number. Tiles are counted down bands of BAND rows, so that those in work
// at one time lie close together and share their operands in the second-level cache. Every other band runs backwards.
FUNCTION int2 tile_place(const int number, const int rows, const int columns) {
    const int first_row = number / (BAND * columns) * BAND, within = number % (BAND * columns);
    const int height = min(BAND, rows - first_row);
    const int column = within / height;
    return make_int2(first_row + within % height, first_row / BAND % 2 ? columns - 1 - column : column);
}

// Shared memory's address, rounded up to where a swizzle's pattern begins.
FUNCTION uint shared_start() {
    extern __shared__ unsigned char shared_bytes[];
    return ((uint)__cvta_generic_to_shared(shared_bytes) + (ALIGNMENT_BYTES - 1)) & ~(ALIGNMENT_BYTES - 1);
}
