// Generated from src/device/launches.rs.
#pragma once

#include <stddef.h>

namespace ulpmap {

typedef unsigned int u32;
typedef unsigned long long u64;
constexpr u32 SIGN = 2147483648;
constexpr u32 INF_BITS = 2139095040;
constexpr u32 QUIET_NAN = 2143289344;
constexpr u32 MIN_NORMAL = 8388608;
constexpr u32 THREADS = 256;
constexpr u32 TILE = 256;
constexpr u32 TURNS = 256;
constexpr u32 BUCKETS = 34;
constexpr u32 SUMS = 70;
constexpr u32 MISMATCHES = 3;
constexpr u32 MARKS = 5;
constexpr u32 MARK_STEPS = 3;
constexpr u32 MARK_ERROR = 4;
constexpr double ROOM = 1.01;
constexpr double MAX_DOUBT = 3.814697265625e-6;
constexpr double QUICK_SLACK = 1.2040138244628906e-7;
constexpr double QUICK_MAX_RADIUS = 0.0001220703125;
constexpr double LAST_PLACE = 1.862645149230957e-9;
enum Rounding : u32 { ROUNDING_NEAREST, ROUNDING_UP, ROUNDING_DOWN, ROUNDING_ZERO, ROUNDING_AWAY };
enum Metric : u32 { METRIC_ULP, METRIC_ABS, METRIC_REL, METRIC_STEPS, METRIC_INF_STEPS };
enum Against : u32 { AGAINST_EXACT, AGAINST_ROUNDED, AGAINST_NEARER };
enum Mismatch : u32 { MISMATCH_NAN, MISMATCH_INFINITY, MISMATCH_ZERO_SIGN };
enum Form : u32 { FORM_UNCOVERED, FORM_POINTWISE, FORM_POLYNOMIAL, FORM_QUOTIENT, FORM_TABLE, FORM_REST, FORM_WAVE, FORM_TANGENT };
enum Closer : u32 { CLOSER_FIRST, CLOSER_SECOND, CLOSER_NEITHER };
enum Dtype : u32 { DTYPE_F32, DTYPE_F16, DTYPE_BF16, DTYPE_E4M3, DTYPE_E5M2, DTYPE_TF32 };
struct Encoding { u32 width; u32 fraction; u32 min_normal; u32 largest; bool has_infinity; };
static_assert(sizeof(Encoding) == 20 && offsetof(Encoding, width) == 0 && offsetof(Encoding, fraction) == 4 && offsetof(Encoding, min_normal) == 8 && offsetof(Encoding, largest) == 12 && offsetof(Encoding, has_infinity) == 16, "");
struct Dtypes { Dtype input; Dtype output; };
static_assert(sizeof(Dtypes) == 8 && offsetof(Dtypes, input) == 0 && offsetof(Dtypes, output) == 4, "");
struct Rules { Rounding rounding; Metric metric; Against against; Dtypes dtypes; bool saturates; bool flush; bool skips_subnormals; bool smaller_gap; };
static_assert(sizeof(Rules) == 24 && offsetof(Rules, rounding) == 0 && offsetof(Rules, metric) == 4 && offsetof(Rules, against) == 8 && offsetof(Rules, dtypes) == 12 && offsetof(Rules, saturates) == 20 && offsetof(Rules, flush) == 21 && offsetof(Rules, skips_subnormals) == 22 && offsetof(Rules, smaller_gap) == 23, "");
struct Piece { u32 first; u32 last; u32 centre; Form form; u32 terms[3]; u32 table[3]; bool decisive; bool accepts_nan; bool proportional; double excess; double parabola_error; double radius[3]; double coefficients[3][12]; };
static_assert(sizeof(Piece) == 376 && offsetof(Piece, first) == 0 && offsetof(Piece, last) == 4 && offsetof(Piece, centre) == 8 && offsetof(Piece, form) == 12 && offsetof(Piece, terms) == 16 && offsetof(Piece, table) == 28 && offsetof(Piece, decisive) == 40 && offsetof(Piece, accepts_nan) == 41 && offsetof(Piece, proportional) == 42 && offsetof(Piece, excess) == 48 && offsetof(Piece, parabola_error) == 56 && offsetof(Piece, radius) == 64 && offsetof(Piece, coefficients) == 88, "");
struct Disc { double v; double radius; };
static_assert(sizeof(Disc) == 16 && offsetof(Disc, v) == 0 && offsetof(Disc, radius) == 8, "");
struct Axis { u32 base; u32 width; u32 phase; u32 stride; int reach; u32 low; u32 high; u32 cleared; };
static_assert(sizeof(Axis) == 32 && offsetof(Axis, base) == 0 && offsetof(Axis, width) == 4 && offsetof(Axis, phase) == 8 && offsetof(Axis, stride) == 12 && offsetof(Axis, reach) == 16 && offsetof(Axis, low) == 20 && offsetof(Axis, high) == 24 && offsetof(Axis, cleared) == 28, "");
struct Region { Axis axes[4]; u32 stride; };
static_assert(sizeof(Region) == 132 && offsetof(Region, axes) == 0 && offsetof(Region, stride) == 128, "");
struct Question { double least; double most; double floor; bool lists_any; u32 allowed[2]; bool is_on_grid; bool spares_right; };
static_assert(sizeof(Question) == 40 && offsetof(Question, least) == 0 && offsetof(Question, most) == 8 && offsetof(Question, floor) == 16 && offsetof(Question, lists_any) == 24 && offsetof(Question, allowed) == 28 && offsetof(Question, is_on_grid) == 36 && offsetof(Question, spares_right) == 37, "");
struct Relief { double lowest[3]; double highest[3]; u32 scored; u32 above; };
static_assert(sizeof(Relief) == 56 && offsetof(Relief, lowest) == 0 && offsetof(Relief, highest) == 24 && offsetof(Relief, scored) == 48 && offsetof(Relief, above) == 52, "");
struct Course { u32 from; u32 to; u32 ends[2]; u64 extremes[2]; u32 turns[2]; u32 first_turns[2]; u64 outside; u32 first_outside; };
static_assert(sizeof(Course) == 64 && offsetof(Course, from) == 0 && offsetof(Course, to) == 4 && offsetof(Course, ends) == 8 && offsetof(Course, extremes) == 16 && offsetof(Course, turns) == 32 && offsetof(Course, first_turns) == 40 && offsetof(Course, outside) == 48 && offsetof(Course, first_outside) == 56, "");
__host__ __device__ constexpr Encoding encoding(Dtype dtype) { return dtype == 0 ? Encoding{32, 23, 8388608, 2139095039, true} : dtype == 1 ? Encoding{16, 10, 947912704, 1199562752, true} : dtype == 2 ? Encoding{16, 7, 8388608, 2139029504, true} : dtype == 3 ? Encoding{8, 3, 1015021568, 1138753536, false} : dtype == 4 ? Encoding{8, 2, 947912704, 1197473792, true} : dtype == 5 ? Encoding{32, 10, 8388608, 2139086848, true} : Encoding{}; }
struct Stretch { u32 first; u32 count; u32 offset; u32 output; u32 stride; };
static_assert(sizeof(Stretch) == 20 && offsetof(Stretch, first) == 0 && offsetof(Stretch, count) == 4 && offsetof(Stretch, offset) == 8 && offsetof(Stretch, output) == 12 && offsetof(Stretch, stride) == 16, "");
struct Outline { u64 digest; u32 differs; };
static_assert(sizeof(Outline) == 16 && offsetof(Outline, digest) == 0 && offsetof(Outline, differs) == 8, "");
struct Arguments { u32 masks[4]; u32 constants[4]; };
static_assert(sizeof(Arguments) == 32 && offsetof(Arguments, masks) == 0 && offsetof(Arguments, constants) == 16, "");
struct Homes { u32 *places; u32 array; };
static_assert(sizeof(Homes) == 16 && offsetof(Homes, places) == 0 && offsetof(Homes, array) == 8, "");
struct BlockOrder { u32 piece; double floor; };
static_assert(sizeof(BlockOrder) == 16 && offsetof(BlockOrder, piece) == 0 && offsetof(BlockOrder, floor) == 8, "");
struct BlockResult { double lo; double hi; u32 misrounded; u32 flagged; };
static_assert(sizeof(BlockResult) == 24 && offsetof(BlockResult, lo) == 0 && offsetof(BlockResult, hi) == 8 && offsetof(BlockResult, misrounded) == 16 && offsetof(BlockResult, flagged) == 20, "");
struct SurveyOrder { Question question; u32 piece; };
static_assert(sizeof(SurveyOrder) == 48 && offsetof(SurveyOrder, question) == 0 && offsetof(SurveyOrder, piece) == 40, "");
struct SurveyResult { Relief relief; Course course; u32 flagged; };
static_assert(sizeof(SurveyResult) == 128 && offsetof(SurveyResult, relief) == 0 && offsetof(SurveyResult, course) == 56 && offsetof(SurveyResult, flagged) == 120, "");
struct WholeBlock { u32 first; u32 piece; };
static_assert(sizeof(WholeBlock) == 8 && offsetof(WholeBlock, first) == 0 && offsetof(WholeBlock, piece) == 4, "");
struct SkimResult { u64 digest; double lo; double hi; u32 off[2]; u32 block; u32 count; };
static_assert(sizeof(SkimResult) == 40 && offsetof(SkimResult, digest) == 0 && offsetof(SkimResult, lo) == 8 && offsetof(SkimResult, hi) == 16 && offsetof(SkimResult, off) == 24 && offsetof(SkimResult, block) == 32 && offsetof(SkimResult, count) == 36, "");
struct Flag { u32 input; u32 output; u32 block; u32 close; double lo; double hi; };
static_assert(sizeof(Flag) == 32 && offsetof(Flag, input) == 0 && offsetof(Flag, output) == 4 && offsetof(Flag, block) == 8 && offsetof(Flag, close) == 12 && offsetof(Flag, lo) == 16 && offsetof(Flag, hi) == 24, "");
struct Totals { u64 flagged; u64 worst_steps; u64 histogram[34]; u64 mismatches[3]; u32 first_mismatch[3]; };
static_assert(sizeof(Totals) == 328 && offsetof(Totals, flagged) == 0 && offsetof(Totals, worst_steps) == 8 && offsetof(Totals, histogram) == 16 && offsetof(Totals, mismatches) == 288 && offsetof(Totals, first_mismatch) == 312, "");
struct Sink { Totals *totals; Flag *flags; u32 capacity; u32 block; };
static_assert(sizeof(Sink) == 24 && offsetof(Sink, totals) == 0 && offsetof(Sink, flags) == 8 && offsetof(Sink, capacity) == 16 && offsetof(Sink, block) == 20, "");
struct AuditPoint { u32 input; u32 piece; };
static_assert(sizeof(AuditPoint) == 8 && offsetof(AuditPoint, input) == 0 && offsetof(AuditPoint, piece) == 4, "");
struct Contrast { u64 widest; u32 counts[6]; u32 first[6]; u32 lost; };
static_assert(sizeof(Contrast) == 64 && offsetof(Contrast, widest) == 0 && offsetof(Contrast, counts) == 8 && offsetof(Contrast, first) == 32 && offsetof(Contrast, lost) == 56, "");
struct Doubt { u32 input; u32 block; u32 outputs[2]; };
static_assert(sizeof(Doubt) == 16 && offsetof(Doubt, input) == 0 && offsetof(Doubt, block) == 4 && offsetof(Doubt, outputs) == 8, "");
struct Doubts { u64 *count; Doubt *calls; u32 capacity; u32 block; };
static_assert(sizeof(Doubts) == 24 && offsetof(Doubts, count) == 0 && offsetof(Doubts, calls) == 8 && offsetof(Doubts, capacity) == 16 && offsetof(Doubts, block) == 20, "");
struct Shares { u32 count; u32 share; };
static_assert(sizeof(Shares) == 8 && offsetof(Shares, count) == 0 && offsetof(Shares, share) == 4, "");
struct Floors { u32 of[5]; };
static_assert(sizeof(Floors) == 20 && offsetof(Floors, of) == 0, "");
extern "C" __global__ void ulpmap_run(Stretch *stretches, Outline *outlines, u32 *outputs, Arguments with);
extern "C" __global__ void ulpmap_spread(Stretch *stretches, Homes homes, u32 mask, u32 constant, u32 *values);
extern "C" __global__ void ulpmap_collect(Stretch *stretches, Homes homes, Dtype dtype, u32 *once, u32 *again, Outline *outlines, u32 *outputs, u64 *faults);
extern "C" __global__ void ulpmap_scatter(Region *regions, Shares shares, u32 place, Dtype dtype, u32 *values);
extern "C" __global__ void ulpmap_gather(Shares shares, Dtype dtype, u32 *results, u32 *outputs);
extern "C" __global__ void ulpmap_skim(WholeBlock *blocks, Piece *pieces, SkimResult *skims, u32 *tails, Arguments with);
extern "C" __global__ void ulpmap_screen(Stretch *stretches, BlockOrder *orders, u32 *outputs, Piece *pieces, double *tables, Rules rules, Sink sink, BlockResult *results);
extern "C" __global__ void ulpmap_survey(Stretch *stretches, SurveyOrder *orders, u32 *outputs, Piece *pieces, double *tables, Rules rules, Sink sink, u64 *sums, SurveyResult *results);
extern "C" __global__ void ulpmap_evaluate(Piece *pieces, double *tables, AuditPoint *points, u32 count, Disc *discs);
extern "C" __global__ void ulpmap_contrast(Stretch *stretches, u32 *indices, u32 *ours, u32 *theirs, Piece *pieces, double *tables, Dtype dtype, Doubts doubts, Contrast *contrasts);
extern "C" __global__ void ulpmap_draw(Region *regions, Shares shares, u32 *outputs);
extern "C" __global__ void ulpmap_rank(Region *regions, Shares shares, u32 *outputs, Rules rules, Floors floors, u64 *best);
extern "C" __global__ void ulpmap_double(double *result, double x, double y, double z, double w);

}  // namespace ulpmap
