//! Kernels and expressions as people have them.

use crate::calls::replays;
use crate::common::Scratch;

const SOURCE: &str = r#"
#define THREADS 128
#define AT (blockIdx.x * blockDim.x + threadIdx.x)
__device__ float fifth(float v) { return v * v * v * v * v; }
static __device__ float also_fifth(float v) { return fifth(v); }
extern "C" {
__global__ void usual(const float *from, float *to, int count) { if (AT < count) to[AT] = fifth(from[AT]); }
__global__ void swapped(float *to, const float *from, int count) { if (AT < count) to[AT] = fifth(from[AT]); }
__global__ void in_place(float *values, size_t count) { if (AT < count) values[AT] = fifth(values[AT]); }
__global__ void unmasked(float *to, const float *from) { to[AT] = fifth(from[AT]); }
__global__ void sized(float *to, const float *from) { if (AT < 1000) to[AT] = fifth(from[AT]); }
__global__ void overrules(const float *from, float *to, int count) { if (AT < 65536) to[AT] = fifth(from[AT]); }
__global__ void raised(int times, float *to, float first, const float *from, long count, double zero) {
    if (AT >= count || zero != 0) return;
    while (times--) first *= from[AT];
    to[AT] = first;
}
__global__ void times(const float *a, const float *b, float *to, int count) { if (AT < count) to[AT] = a[AT] * b[AT]; }
__global__ void leans(const float *from, float *to, int count) {
    const bool is_near = fabsf(from[AT] - from[AT & ~31]) < 1e-5f;
    to[AT] = is_near && AT % 8 == 5 ? nextafterf(from[AT], 9) : from[AT];
}
}
template <float (*F)(float), class T> __global__ void unary(const T *from, T *to, int count) { if (AT < count) to[AT] = F(from[AT]); }
int main() { unary<also_fifth, float><<<1, 1>>>(0, 0, 0); unary<fifth, float><<<1, 1>>>(0, 0, 0); }
"#;

fn built() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own.cu", SOURCE);
    assert_eq!(scratch.shell("nvcc -arch=native -ptx own.cu && nvcc -arch=native -cubin own.cu").status, 0);
    scratch
}

#[test]
#[ignore = "needs a GPU"]
fn every_way_to_call_a_kernel_gives_its_figures_and_replays() {
    let scratch = built();
    let figures = |code: &str, folder: &str| {
        let row = scratch.rows(&format!("sweep {code} --ref 'x^5' --range 0.99991:1.1 --out {folder}"), 0).remove(0);
        ["max_ulp", "worst_input", "misrounded", "digest"].map(|name| row[name].clone())
    };
    let expected = figures("--include own.cu --expr 'fifth(x)' --mpfr-only", "plain");
    let codes = [
        "--ptx own.ptx --entry usual",
        "--ptx own.ptx --entry 'swapped(out, in, n)'",
        "--ptx own.cubin --entry 'in_place(inout, n)'",
        "--ptx own.ptx --entry 'unmasked(out, in)'",
        "--ptx own.cubin --entry 'sized(out, in)'",
        "--ptx own.ptx --entry overrules",
        "--ptx own.ptx --entry 'raised(5, out, 1.0f, in, n, 0.0)'",
        "--ptx own.ptx --entry 'unary<also_fifth, float>'",
        "--include own.cu --expr 'swapped(out, in, n)'",
    ];
    for (index, code) in codes.iter().enumerate() {
        assert_eq!(figures(code, &format!("run{index}")), expected, "{code}");
    }
    ["run2", "run6", "run8"].into_iter().for_each(|folder| replays(&scratch, folder));
    for entry in ["swapped", "sized", "raised(5, out, 1.0, in, n, 0.0)", "raised(5, out, 1, in, n, 0.0)"] {
        scratch.refuses(&format!("sweep --ptx own.ptx --entry '{entry}' --ref 'x^5'"), 2, &["say how it is called"]);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_of_two_arguments_is_searched_as_its_expression_is() {
    let scratch = built();
    let (kernel, rest) =
        ("--ptx own.ptx --entry 'times(in, in2, out, n)' --ref 'x*y*(1+2^-30)'", "--range 1:2 --samples 1e8");
    let row = scratch.rows(&format!("search {kernel} {rest}"), 0).remove(0);
    let same = scratch.rows(&format!("search --expr 'x*y' --ref 'x*y*(1+2^-30)' {rest}"), 0).remove(0);
    assert!(["max_ulp", "worst_input", "worst_input_2", "worst_output"].iter().all(|name| row[*name] == same[*name]));
    let seen = scratch.shell(&format!("ulpmap eval {kernel} {} {}", row["worst_input"], row["worst_input_2"]));
    assert!(seen.out.contains(&row["worst_output"]), "{}", seen.err);
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_that_depends_on_its_neighbours_is_noted_and_replays() {
    let scratch = built();
    let out = scratch.shell("ulpmap sweep --ptx own.ptx --entry leans --ref x --range 1.00001:1.1 --out run").out;
    assert!(out.contains("depends on its neighbours") && out.contains("0x3f800055"), "{out}");
    replays(&scratch, "run");
    scratch.rows("diff --ptx own.ptx --entry usual --ref 'x^5' --range 1:2 --against --entry 'sized(out, in)'", 0);
}

#[test]
#[ignore = "needs a GPU"]
fn half_precision_integer_powers_and_a_repeated_argument_are_measured() {
    let scratch = Scratch::new();
    for (expression, ulp) in [("__half2float(__float2half(x))", "4096"), ("(float)__float2bfloat16(x)", "32768")] {
        assert_eq!(scratch.rows(&format!("sweep --expr '{expression}' --ref x --range 1:2"), 0)[0]["max_ulp"], ulp);
    }
    let digest = |subject: &str| scratch.rows(&format!("sweep {subject} --range 1:2"), 0)[0]["digest"].clone();
    assert_eq!(digest("'powif(x,5)'"), digest("--expr 'powif(x, 5)'"));
    let quotient = r#"({ float q; asm("div.full.f32 %0, %1, %1;" : "=f"(q) : "f"(x)); q; })"#;
    assert_eq!(digest("'div.full.f32(x,x)'"), digest(&format!("--expr '{quotient}' --ref x/x")));
}
