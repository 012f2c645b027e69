// The two kernels that precede a timed launch. Neither stores anything, though no compiler can know that.

// Reads `zeros`, FLUSH_ITEMS vectors a thread. Writing would leave dirty lines for the timed kernel to evict.
KERNEL void flush_cache(IN(float4) zeros, OUT(float) sink) {
    float sum = 0;
    for (uint item = 0; item < FLUSH_ITEMS; ++item) {
        const float4 value = zeros[(GROUP_ID * FLUSH_ITEMS + item) * GROUP + LOCAL_ID];
        sum += value.x + value.y + value.z + value.w;
    }
    if (sum != 0) sink[0] = sum;
}

// One thread keeps the queue busy while the host fills it.
KERNEL void busy(const int steps, const float seed, OUT(float) sink) {
    float value = seed;
    for (int step = 0; step < steps; ++step) value = fma(value, seed, seed);
    if (value < 0) sink[0] = value;
}
