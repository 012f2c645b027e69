// Computes y = A x for `auto`, on a matrix whose rows are of like length. layouts/slices.cl builds the format.
//
// A thread walks one row of `width` slots, and the slots of a slice of 32 rows lie side by side.
// With DIAGONALS, a slice whose slots follow the matrix's diagonals stores one offset for each slot, and no columns.
// UNROLL slots are fetched before the first is used.

#define LISTED 0x7FFFFFFF  // in place of an offset: this slice lists its columns

KERNEL void slices(const uint rows, const uint cols, const int width, IN(int) diagonals, IN(uint) columns,
                   IN(scalar) values, IN(scalar) x, OUT(scalar) y) {
    const uint row = GLOBAL_ID;
    if (row >= rows) return;
    const size_t first_slot = (size_t)(row / 32) * width;
    diagonals += first_slot, columns += first_slot * 32 + row % 32, values += first_slot * 32 + row % 32;
    real sum[SCALAR_PARTS] = {0};
    for (int done = 0; done < width; done += UNROLL) {
        // Past the row's end, the last slot's column is used again, with padding as its value.
        scalar factors[UNROLL], elements[UNROLL];
        uint x_indices[UNROLL];
#pragma unroll
        for (int ahead = 0; ahead < UNROLL; ++ahead) {
            const int slot = min(done + ahead, width - 1);
            x_indices[ahead] = DIAGONALS ? diagonals[slot] : stream4(columns + (size_t)32 * slot);
            factors[ahead] = done + ahead < width ? stream(values + (size_t)32 * slot) : PADDING;
        }
        if (DIAGONALS && x_indices[0] == LISTED) {
#pragma unroll
            for (int ahead = 0; ahead < UNROLL; ++ahead)
                x_indices[ahead] = stream4(columns + (size_t)32 * min(done + ahead, width - 1));
        } else if (DIAGONALS) {
#pragma unroll
            for (int ahead = 0; ahead < UNROLL; ++ahead) x_indices[ahead] = min(row + x_indices[ahead], cols - 1);
        }
#pragma unroll
        for (int ahead = 0; ahead < UNROLL; ++ahead) elements[ahead] = x[x_indices[ahead]];
#pragma unroll
        for (int ahead = 0; ahead < UNROLL; ++ahead) ADD_UNLESS_PADDING(sum, factors[ahead], elements[ahead]);
    }
    y[row] = scalar_at(sum);
}
