// Copies A and B into panels of `padded_k` steps of MWG or NWG elements, and fills what lies outside them with zeros.
// A work-group of SQUARE x SQUARE_ROWS threads moves a square; adjacent threads read and write adjacent elements.
// The first `squares_a` columns of the grid take A and the rest B, so that one launch does both.

#define IN_PANELS(width, index, k) (((size_t)((index) / (width)) * padded_k + (k)) * (width) + (index) % (width))

kernel void pack(const int m, const int n, const int k, const int padded_m, const int padded_n, const int padded_k,
                 IN(real) a, IN(real) b, OUT(real) panels_a, OUT(real) panels_b) {
    local real square[SQUARE][SQUARE + 1];
    const int squares_a = (padded_m + SQUARE - 1) / SQUARE, x = get_local_id(0);
    const bool is_a = get_group_id(0) < squares_a;
    const int first = (get_group_id(0) - (is_a ? 0 : squares_a)) * SQUARE, first_depth = get_group_id(1) * SQUARE;

    UNROLLED(i, SQUARE / SQUARE_ROWS) {
        const int y = i * SQUARE_ROWS + get_local_id(1);
        if (is_a)
            square[y][x] = first + x < m && first_depth + y < k ? a[(size_t)(first_depth + y) * m + first + x] : 0;
        else  // in B, neighbours along K are adjacent
            square[x][y] = first + y < n && first_depth + x < k ? b[(size_t)(first + y) * k + first_depth + x] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(i, SQUARE / SQUARE_ROWS) {
        const int y = i * SQUARE_ROWS + get_local_id(1), index = first + x, depth = first_depth + y;
        if (is_a && index < padded_m && depth < padded_k) panels_a[IN_PANELS(MWG, index, depth)] = square[y][x];
        if (!is_a && index < padded_n && depth < padded_k) panels_b[IN_PANELS(NWG, index, depth)] = square[y][x];
    }
}
