// DIA and ELL: one thread for each row. Slot s of row r is at s * pitch + r, so neighbouring threads coalesce.
// Padding never enters a sum: zero times a NaN in x would spoil rows that do not use it.

// Padding is stored as minus zero, and the matrix's own zeros as plus zero.
KERNEL void dia(const int rows, const int cols, const int diagonals, const int pitch, IN(int) offsets, IN(real) values,
                X_PARAMETER, OUT(real) y) {
    const uint row = GLOBAL_ID;
    if (row >= rows) return;
    real sum = 0;
    for (int diagonal = 0; diagonal < diagonals; ++diagonal) {
        const uint column = row + offsets[diagonal];  // left of the matrix wraps round to far right of it
        if (column < cols) {
            const real value = values[(size_t)diagonal * pitch + row], product = value * X(column);
            sum += value == 0 && signbit(value) ? 0 : product;
        }
    }
    y[row] = sum;
}

// Padding has column -1.
KERNEL void ell(const int rows, const int width, const int pitch, IN(int) columns, IN(real) values, X_PARAMETER,
                OUT(real) y) {
    const uint row = GLOBAL_ID;
    if (row >= rows) return;
    real sum = 0;
    for (int slot = 0; slot < width; ++slot) {
        const size_t at = (size_t)slot * pitch + row;
        const int column = columns[at];
        if (column >= 0) sum += values[at] * X(column);
    }
    y[row] = sum;
}
