// Decides from the operands whether emulation keeps its error bound (docs/suites.md), and with how many moduli.
//
// An element's error under emulation grows with the norms of its two lines, and under the native product with the sum
// of |a||b|. So the guard needs a lower bound on their ratio, sum |a||b| / (norm a · norm b), for every pair of lines.
// The first bound only reads the operands. It is the better of two, each from the worst row and the worst column:
// - the angle between |a| and |b| is at most the sum of their angles to a line of ones;
// - the mean of |a||b| is at least the product of the lines' geometric means.
// Both allow that a row's zeros lie just where a column has none, so both can be 0 after a ReLU. The second bound, at
// the end of this file, multiplies the lines to find out.

typedef struct { double sizes, squares, logs; int nonzeros; } Sums;
// Each is 1 if all of a line's sizes are equal. `cosine` is that of the angle to a line of ones, and negative out of
// range. `of_nonzeros` is the same without the line's zeros.
typedef struct { float cosine, geometric, of_nonzeros; } Evenness;

// Where a few elements outweigh the rest, the native product hardly rounds, and emulation would lose the rest. So a
// line with a lesser cosine than this gains nothing from the angles, nor from the second bound if its nonzeros have one.
#define LEAST_COSINE 0.5f
#define FEWEST_NONZEROS 16  // for the second bound. With fewer, too, the native product hardly rounds

FUNCTION Sums plus(const Sums one, const Sums other) {
    const Sums sums = {one.sizes + other.sizes, one.squares + other.squares, one.logs + other.logs,
                       one.nonzeros + other.nonzeros};
    return sums;
}

// A double's leading bits are a little below its logarithm. A zero counts as 2^-1023, which changes no sum in range.
// They also count the nonzeros, with fewer registers than a comparison of the values needs.
FUNCTION Sums sums_of(IN(real) values, const size_t stride, const int count) {
    double sizes = 0, squares = 0;
    whole logs = 0;
    int nonzeros = 0;
    for (int first = 0; first < count; first += 8) {
        real some[8];
        EACH(i, 8) some[i] = first + i < count ? values[(first + i) * stride] : 0;
        EACH(i, 8) {
            const double size = fabs((double)some[i]);
            sizes += size, squares += size * size, logs += high_word(size), nonzeros += min(high_word(size), 1);
        }
    }
    const Sums sums = {sizes, squares, logs / 1048576.0 - 1023.0 * count, nonzeros};
    return sums;
}

// The next two kernels take both operands, since on small ones a launch costs more than the work. A's groups come
// first. OWN picks an argument of the operand that this group works on.
#define IS_OF_A ((int)GROUP_ID < a_groups)
#define OWN(argument) (IS_OF_A ? a_##argument : b_##argument)
#define OWN_GROUP (IS_OF_A ? GROUP_ID : GROUP_ID - a_groups)

// Sums each line. If the lines lie across memory, a thread takes a part of one, `depth` long. If they lie along it,
// `depth` is 0, and 32 threads take a line.
KERNEL void sum_lines(
    const int k, const int a_groups,
    const int a_lines, const int a_depth, OUT(Sums) a_sums, IN(real) a_values,
    const int b_lines, const int b_depth, OUT(Sums) b_sums, IN(real) b_values) {
    LOCAL Sums shares[GROUP];
    const int lines = OWN(lines), depth = OWN(depth);
    const uint number = OWN_GROUP * GROUP + LOCAL_ID;
    const bool is_across = depth > 0;
    const int line = is_across ? number % PADDED(lines) : number / 32, lane = LOCAL_ID % 32;
    if (line < lines && is_across) {
        const int part = number / PADDED(lines), first = part * depth;
        const Sums sums = sums_of(OWN(values) + (size_t)first * lines + line, lines, min(depth, k - first));
        OWN(sums)[(size_t)part * lines + line] = sums;
    } else if (line < lines) {
        shares[LOCAL_ID] = sums_of(OWN(values) + (size_t)line * k + lane, 32, (k - lane + 31) / 32);
    }
    TEAM_BARRIER();
    if (line < lines && !is_across && lane == 0) {
        Sums all = shares[LOCAL_ID];
        for (int i = 1; i < 32; ++i) all = plus(all, shares[LOCAL_ID + i]);
        OWN(sums)[line] = all;
    }
}

FUNCTION Evenness worse(const Evenness one, const Evenness other) {
    const Evenness both = {fmin(one.cosine, other.cosine), fmin(one.geometric, other.geometric),
                           fmin(one.of_nonzeros, other.of_nonzeros)};
    return both;
}

#define WORST_OF_GROUP(evenness)                                                                           \
    for (int apart = GROUP / 2; apart > 0; apart /= 2) {                                                   \
        GROUP_BARRIER();                                                                                   \
        if (LOCAL_ID < apart) evenness[LOCAL_ID] = worse(evenness[LOCAL_ID], evenness[LOCAL_ID + apart]);  \
    }

// Each line's norm, and each group's least even lines. Eight threads share a line's parts. A line of zeros is exact.
KERNEL void judge_lines(
    const int k, const int a_groups,
    const int a_lines, const int a_parts, IN(Sums) a_sums, OUT(int) a_norms, OUT(Evenness) a_worst,
    const int b_lines, const int b_parts, IN(Sums) b_sums, OUT(int) b_norms, OUT(Evenness) b_worst) {
    LOCAL Sums shares[GROUP];
    LOCAL Evenness evenness[GROUP];
    const int lines = OWN(lines), line = OWN_GROUP * 32 + LOCAL_ID % 32;
    Sums all = {0, 0, 0, 0};
    for (int part = LOCAL_ID / 32; part < OWN(parts) && line < lines; part += GROUP / 32)
        all = plus(all, OWN(sums)[(size_t)part * lines + line]);
    shares[LOCAL_ID] = all;
    GROUP_BARRIER();
    Evenness own = {1, 1, 1};
    if (LOCAL_ID < 32) {
        for (int share = 32; share < GROUP; share += 32) all = plus(all, shares[LOCAL_ID + share]);
        const double log_norm = log2(all.squares) / 2;
        const bool is_in_range = fabs(log_norm) <= RANGE;  // which NaN is not
        OWN(norms)[line] = is_in_range ? (int)ceil(log_norm * (1 << LOG_BITS)) + 1 : OF_ZEROS;
        if (is_in_range) {
            own.cosine = fmin(1.0, all.sizes / sqrt(k * all.squares));
            own.geometric = exp2(all.logs / k - log_norm) * sqrt((double)k);
            own.of_nonzeros = all.nonzeros < FEWEST_NONZEROS ? 0 : all.sizes / sqrt(all.nonzeros * all.squares);
        } else if (all.sizes != 0) {
            own.cosine = own.of_nonzeros = -1;
        }
    }
    evenness[LOCAL_ID] = own;
    WORST_OF_GROUP(evenness)
    if (LOCAL_ID == 0) OWN(worst)[OWN_GROUP] = evenness[0];
}

// The options come cheapest first, each with the least ratio that it needs.
typedef struct { Choice choice; float least_ratio; } Option;

FUNCTION Choice cheapest(const int option_count, IN(Option) options, const float ratio) {
    Choice choice = {0, 0};
    for (int i = option_count - 1; i >= 0; --i)
        if (ratio >= options[i].least_ratio) choice = options[i].choice;
    return choice;
}

#if IN_GRAPH
extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, uint value);
#endif

// With IN_GRAPH, `condition` is that of the graph's node which holds the native product.
KERNEL void choose(const int row_groups, IN(Evenness) of_rows, const int column_groups, IN(Evenness) of_columns,
                   const int option_count, IN(Option) options, OUT(Verdict) verdict, const whole condition) {
    LOCAL Evenness rows[GROUP], columns[GROUP];
    Evenness a = {1, 1, 1}, b = a;
    for (int i = LOCAL_ID; i < row_groups; i += GROUP) a = worse(a, of_rows[i]);
    for (int i = LOCAL_ID; i < column_groups; i += GROUP) b = worse(b, of_columns[i]);
    rows[LOCAL_ID] = a, columns[LOCAL_ID] = b;
    WORST_OF_GROUP(rows)
    WORST_OF_GROUP(columns)
    if (LOCAL_ID != 0) return;
    a = rows[0], b = columns[0];
    // Less what rounding the cosines to floats can add.
    const float by_angles = a.cosine * b.cosine - sqrt((1 - a.cosine * a.cosine) * (1 - b.cosine * b.cosine)) - 1e-3f;
    const float least = fmin(a.cosine, b.cosine);
    const float ratio = least < 0 ? 0 : fmax(least < LEAST_COSINE ? 0 : by_angles, a.geometric * b.geometric);
    const Choice choice = cheapest(option_count, options, ratio);
    const bool has_hope = choice.count == 0 && fmin(a.of_nonzeros, b.of_nonzeros) >= LEAST_COSINE;
    verdict->choice = choice;
    verdict->least_sum = has_hope ? 0x7FFFFFFF : 0;
#if IN_GRAPH
    cudaGraphSetConditional(condition, choice.count == 0);
#endif
}

// Chooses by the second bound, which is the least element of an INT8 product of the values' sizes, over N^2.
//
// Each line is scaled to a root mean square of MAGNITUDE_RMS, and its sizes are rounded down to bytes.
//
// Proof. Let N = MAGNITUDE_RMS · sqrt(K). For a row a, judge_lines gave a logarithm L >= log2(norm a) + 1/1024, and
// split gave the bytes p_i = min(127, floor(|a_i| · N / 2^L)). So 0 <= p_i <= |a_i| · N / norm a, and likewise
// 0 <= q_i <= |b_i| · N / norm b for a column b. Term by term, then,
//
//     sum p q / N^2  <=  sum |a||b| / (norm a · norm b).
//
// The spare 1/1024 lowers each factor by 0.06%. That covers the roundings of the norm, the scale, the scaled value and
// the division below, which come to under 0.0001%. The sum itself is exact: it is at most 127^2 · K, and K <= 2^16.
// The error bound needs nothing of the operands but this ratio and norms in range, so it is that of the first bound.
KERNEL void choose_again(const int k, const int option_count, IN(Option) options, OUT(Verdict) verdict) {
    if (LOCAL_ID != 0) return;
    const float ratio = verdict->least_sum / ((float)k * MAGNITUDE_RMS * MAGNITUDE_RMS);
    verdict->choice = cheapest(option_count, options, ratio);
}
