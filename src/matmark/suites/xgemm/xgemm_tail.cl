// Adds up, in a fixed order, the parts into which the tiles of the last wave were cut. A thread takes one element of C.

kernel void add_parts(const int m, const int n, const factor alpha, const factor beta, const int whole, const int parts,
                      IN(real) partials, OUT(real) c) {
    const int element = get_global_id(0), cut = get_group_id(1), cuts = get_num_groups(1);
    const int tiles_m = (m + MWG - 1) / MWG, tile = whole + cut;
    const int row = tile % tiles_m * MWG + element % MWG, column = tile / tiles_m * NWG + element / MWG;
    if (element >= MWG * NWG || row >= m || column >= n) return;
    factor sum = 0;
    for (int part = 0; part < parts; ++part) sum += partials[(size_t)(part * cuts + cut) * (MWG * NWG) + element];
    c += (size_t)column * m + row;
    const factor scaled = (real)alpha * sum;  // the factors are rounded as for whole tiles
    *c = (real)beta == 0 ? scaled : scaled + (real)beta * *c;
}
