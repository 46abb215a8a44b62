//! The user's code on the host, by each way to call it, beside a loop in C that only calls it.

use std::hint::black_box;
use std::process::Command;

use rayon::prelude::*;
use ulpmap::Dtype;
use ulpmap::internals::device::BLOCK;
use ulpmap::internals::float::Inputs;

use crate::{Options, process, table, timed};

const SOURCE: &str = r#"
#include <immintrin.h>
#include <math.h>
#include <string.h>
#define EACH(name, call, type) \
    void name(const float *in, float *out, size_t n) { \
        for (size_t i = 0; i < n; i += sizeof(type) / 4) *(type *)(out + i) = call(*(const type *)(in + i)); \
    }
__m256 _ZGVdN8v_expf(__m256), _ZGVdN8v_logf(__m256), _ZGVdN8v_sinf(__m256), _ZGVdN8v_tanhf(__m256);
float scalar(float x) { return expf(x); }
EACH(expf1, scalar, float)
EACH(expf8, _ZGVdN8v_expf, __m256)
EACH(logf8, _ZGVdN8v_logf, __m256)
EACH(sinf8, _ZGVdN8v_sinf, __m256)
EACH(tanhf8, _ZGVdN8v_tanhf, __m256)
EACH(rsqrt8, _mm256_rsqrt_ps, __m256)
void cubes(const float *in, float *out, size_t n) { for (size_t i = 0; i < n; i++) out[i] = in[i] * in[i] * in[i]; }
void bare(void (*routine)(const float *, float *, size_t), unsigned first, unsigned count) {
    _Alignas(64) float in[256], out[256];
    for (unsigned done = 0; done < count; done += 256) {
        for (unsigned i = 0, bits = first + done; i < 256; i++, bits++) memcpy(in + i, &bits, 4);
        routine(in, out, 256);
    }
}
"#;

/// A routine of the source, and the options that measure the same code. `USER` is the library.
const CASES: [(&str, &str); 8] = [
    ("expf8", "--lib libmvec.so.1 --entry _ZGVdN8v_expf"),
    ("logf8", "--lib libmvec.so.1 --entry _ZGVdN8v_logf"),
    ("sinf8", "--lib libmvec.so.1 --entry _ZGVdN8v_sinf"),
    ("tanhf8", "--lib libmvec.so.1 --entry _ZGVdN8v_tanhf"),
    ("expf8", "--lib USER --entry expf8(in,out,n) --ref exp(x)"),
    ("cubes", "--lib USER --entry cubes(in,out,n) --ref x^3"),
    ("rsqrt8", "--expr _mm256_rsqrt_ps(x) --lanes 8 --ref rsqrt(x)"),
    ("expf1", "--lib USER --entry scalar --ref exp(x)"),
];

/// Every output there needs the screen, as few of all the floats do.
const BUSY: &str = "0x39000000:0x41ffffff";

/// Times are nanoseconds per input and core, and those of a sweep are of its whole process. It needs AVX2.
pub fn run(options: &Options) {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    std::fs::write(folder.path().join("user.c"), SOURCE).expect("the folder is writable");
    let flags = "-O3 -mavx2 -fno-builtin-expf -shared -fPIC user.c -o user.so -lmvec -lm";
    process(Command::new("cc").args(flags.split(' ')).current_dir(folder.path()));
    let path = folder.path().join("user.so").display().to_string();
    // SAFETY: the library is the source above, which has no initialiser.
    let library = unsafe { libloading::Library::new(&path) }.expect("it loads");
    let row = |(routine, code): (&str, &str)| {
        type Routine = extern "C" fn();
        // SAFETY: `bare` has this type in the source, and calls the routine as its own.
        let (bare, routine) =
            unsafe { (library.get::<extern "C" fn(Routine, u32, u32)>("bare"), library.get::<Routine>(routine)) };
        let (bare, routine) = (*bare.expect("it is there"), *routine.expect("it is there"));
        let sweep = |runs: usize, range: &str| {
            let words = ["sweep", "--range", range].into_iter().chain(code.split(' '));
            options.run(runs, &words.map(|word| word.replace("USER", &path)).collect::<Vec<_>>(), &[])
        };
        let start = sweep(5, "1:1.00011909");
        let figures = |range: &str| {
            let inputs: Inputs = ulpmap::internals::exact::parse_range(range, Dtype::F32).expect("it is a range");
            let blocks: Vec<_> = inputs.cut(BLOCK).collect();
            let (calls, ()) =
                timed(|| blocks.par_iter().for_each(|block| black_box(bare)(routine, block.first, BLOCK)));
            let each = 1e9 * rayon::current_num_threads() as f64 / inputs.count() as f64;
            let whole = if range == BUSY { sweep(3, range) - start } else { sweep(1, range) };
            [calls * each, (whole - calls) * each]
        };
        (code.to_owned(), [&figures("all")[..], &figures(BUSY), &[1e3 * start]].concat())
    };
    let columns = ["bare calls", "sweep adds", "bare, 2^-13 to 32", "sweep adds, less its start", "1,000 inputs, ms"];
    table("ns per input and core", &columns, &CASES.map(row));
}
