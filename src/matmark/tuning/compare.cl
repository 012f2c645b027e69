// Checks a result where it lies. A work-group takes CHUNK adjacent elements, of which a thread takes every GROUP-th.

#if REAL_BYTES == 2
typedef float wide;
#else
typedef real wide;
#endif
#define FOR_OWN(i) for (uint i = GROUP_ID * CHUNK + LOCAL_ID; i < min((GROUP_ID + 1) * CHUNK, (uint)count); i += GROUP)

kernel void poison(const int count, OUT(real) result) {
    FOR_OWN(i) result[i] = NAN;
}

// Each thread's sum of squared errors, or NaN if any of its errors is over the bound.
kernel void compare(const int count, const wide bound, IN(real) result, IN(wide) expected, OUT(wide) squares) {
    wide sum = 0;
    FOR_OWN(i) {
        const wide error = (wide)result[i] - expected[i];
        sum += fabs(error) <= bound ? error * error : NAN;
    }
    squares[GLOBAL_ID] = sum;
}
