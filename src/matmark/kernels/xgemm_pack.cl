// Copies an operand into panels of `padded_k` rows of MWG or NWG elements, and fills what lies outside it with zeros.
// A work-group moves a square of PACK x PACK elements; adjacent threads read and write adjacent ones.

#define IN_PANELS(width, index, k) (((size_t)((index) / (width)) * padded_k + (k)) * (width) + (index) % (width))

// In A, neighbours along M are adjacent, as they are in a panel.
kernel void pack_a(const int m, const int k, const int padded_m, const int padded_k, IN(real) a, OUT(real) panels) {
    const int row = get_global_id(0), depth = get_global_id(1);
    if (row < padded_m && depth < padded_k)
        panels[IN_PANELS(MWG, row, depth)] = row < m && depth < k ? a[(size_t)depth * m + row] : 0;
}

// In B, neighbours along K are adjacent, so each square is transposed in local memory.
kernel void pack_b(const int n, const int k, const int padded_n, const int padded_k, IN(real) b, OUT(real) panels) {
    local real square[PACK][PACK + 1];
    const int x = get_local_id(0), y = get_local_id(1);
    const int first_column = get_group_id(0) * PACK, first_depth = get_group_id(1) * PACK;
    const bool inside = first_column + y < n && first_depth + x < k;
    square[y][x] = inside ? b[(size_t)(first_column + y) * k + first_depth + x] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (first_column + x < padded_n && first_depth + y < padded_k)
        panels[IN_PANELS(NWG, first_column + x, first_depth + y)] = square[x][y];
}
