//! Subjects in the narrow formats, on the host.

use ulpmap::internals::device::Loaded;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::float::{Inputs, Rules, SIGN};
use ulpmap::{Dtype, Dtypes, Engine, ErrorKind, Job, Metric, Place, Record, Rounding, Setup, Subject};

use crate::calls::replays;
use crate::common::{Scratch, around, both_ways, reference, table};

pub const OUTPUTS: [Dtype; 5] = [Dtype::F16, Dtype::Bf16, Dtype::E4m3, Dtype::E5m2, Dtype::Tf32];

/// Inputs around a format's thresholds of underflow and overflow, for the identity and for exp, and around some ties.
pub fn thresholds(dtype: Dtype, seed: u64) -> Inputs {
    let (mut random, ulp) =
        (fastrand::Rng::with_seed(seed), |size: f32| (1.0 / dtype.ulps_per_unit(size.into())) as f32);
    let (largest, least) = (dtype.largest(), ulp(0.0));
    let sizes = [
        least / 2.0,
        least,
        1.5 * least,
        dtype.min_normal(),
        1.0,
        largest,
        largest + ulp(largest) / 2.0,
        largest + ulp(largest),
    ];
    let places = sizes.into_iter().flat_map(|size| [size, size.ln()]).chain([0.0, f32::INFINITY, f32::NAN, 1e30]);
    let places = places.map(f32::to_bits).chain((0..6).map(|_| random.u32(0x3800_0000..0x4300_0000) & !0xfff));
    places.flat_map(|bits| [bits, bits ^ SIGN]).map(|bits| around(bits, 600)).collect()
}

/// Seeded rules for floats that are rounded to `output`.
pub fn any_rules(output: Dtype, random: &mut fastrand::Rng) -> Rules {
    let metrics = [Metric::Ulp, Metric::Ulp, Metric::Ulp, Metric::Abs, Metric::Rel, Metric::Steps, Metric::InfSteps];
    let roundings =
        [Rounding::Nearest, Rounding::Nearest, Rounding::Away, Rounding::Up, Rounding::Down, Rounding::Zero];
    Rules {
        dtypes: Dtypes { input: Dtype::F32, output },
        metric: random.choice(metrics).unwrap(),
        rounding: random.choice(roundings).unwrap(),
        saturates: random.bool(),
        flush: random.u32(..4) == 0,
        ..Rules::default()
    }
}

#[test]
fn the_screen_agrees_with_mpfr_for_floats_that_give_a_narrow_format() {
    type Function = fn(f32) -> f32;
    let functions: [(&str, Function); 4] =
        [("x", |x| x), ("exp(x)", f32::exp), ("x/3", |x| x * 0.33), ("sin(x)", f32::sin)];
    let mut random = fastrand::Rng::with_seed(1);
    for (dtype, (text, function)) in OUTPUTS.into_iter().flat_map(|dtype| functions.map(|function| (dtype, function))) {
        for _ in 0..5 {
            // The subject has the rules' rounding half of the time.
            let rules = any_rules(dtype, &mut random);
            let own = if random.bool() { rules } else { any_rules(dtype, &mut random) };
            let subject = Loaded::Host(HostSubject::new(move |x| own.round(function(x).into()), 1, rules.dtypes));
            both_ways(&subject, &reference(text), &rules.into(), &thresholds(dtype, random.u64(..)), None);
        }
    }
}

fn sweep(
    function: impl Fn(f32) -> f32 + Send + Sync + 'static,
    reference: &str,
    dtypes: &str,
    range: &str,
) -> ulpmap::Result<Record> {
    let subject = Subject::new("closure", function, reference)?.with_dtypes(dtypes.parse().unwrap())?;
    Engine::new(Setup { on: Some(Place::Host), ..Setup::default() }).run(&Job::new(subject).on(range)?)
}

fn half(value: f64) -> f32 {
    Dtype::F16.round(value, Rounding::Nearest, false)
}

/// The figures are those that Arb judged for CUDA's `hexp`, which is correctly rounded, and for PyTorch's `exp`.
#[test]
fn rounding_twice_shows_and_rounding_once_does_not() {
    let once = sweep(|x| half(f64::from(x).exp()), "exp(x)", "f16", "all").unwrap();
    let most = once.max_ulp().unwrap();
    assert_eq!((format!("{:.9}", most.value), most.witness.input.to_string()), ("0.499988609".into(), "0x1f79".into()));
    assert_eq!(
        (once.misrounded(), once.census().inputs, once.census().histogram.clone()),
        (Some(0), 65536, vec![65536])
    );
    let twice = sweep(|x| half(x.exp().into()), "exp(x)", "f16", "all").unwrap();
    assert_eq!((format!("{:.9}", twice.max_ulp().unwrap().value), twice.misrounded()), ("0.500028137".into(), Some(2)));
    for record in [once, twice] {
        assert!(record.to_json().contains("\"spans\": [[\"0x0000\",\"0xffff\"]]"));
        assert_eq!(Record::from_json(&record.to_json()).unwrap(), record);
    }
}

#[test]
fn a_planted_fault_is_found_among_all_floats_of_a_tie_rich_conversion() {
    let to_bf16 = |x: f32| Dtype::Bf16.round(x.into(), Rounding::Nearest, false);
    let right = sweep(to_bf16, "x", "f32:bf16", "0.5:8").unwrap();
    let most = right.max_ulp().unwrap();
    assert_eq!((most.value, most.witness.input.to_string(), right.misrounded()), (0.5, "0x3f008000".into(), Some(0)));
    // A tie that goes to the odd side has the same error, and one step.
    let wrong =
        sweep(move |x| if x.to_bits() == 0x4042_8000 { 3.046875 } else { to_bf16(x) }, "x", "f32:bf16", "0.5:8")
            .unwrap();
    let witness = wrong.max_steps().unwrap().witness;
    assert_eq!((wrong.misrounded(), wrong.max_ulp()), (Some(1), right.max_ulp()));
    assert_eq!(
        [witness.input.to_string(), witness.output.to_string(), witness.rounded.to_string()],
        ["0x40428000", "0x4043", "0x4042"]
    );
}

#[test]
fn an_output_that_its_format_cannot_hold_is_refused_wherever_it_is() {
    for dtypes in ["f16", "f32:f16"] {
        let error = sweep(|x| if x == 1.5 { 1.500_000_1 } else { half(x.into()) }, "x", dtypes, "1:2").unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains("f16 cannot hold"), "{error}");
    }
}

const SOURCE: &str = r#"
#include <math.h>
#include <stdint.h>
#include <string.h>
_Float16 cube(_Float16 v) { volatile _Float16 square = v * v; return square * v; }
_Float16 scaled_cube(_Float16 v, float by) { return cube(v) * (_Float16)by; }
_Float16 expf16(_Float16 v) { return exp(v); }
_Float16 product(_Float16 a, _Float16 b) { volatile _Float16 third = a / 3; return third * b; }
void stored_cube(_Float16 v, _Float16 *to) { *to = cube(v); }
void cubes(const _Float16 *in, _Float16 *out, size_t n) { for (size_t i = 0; i < n; i++) out[i] = cube(in[i]); }
uint16_t cube_of_bits(uint16_t bits) { _Float16 v; memcpy(&v, &bits, 2); v = cube(v); memcpy(&bits, &v, 2); return bits; }
typedef _Float16 halves __attribute__((vector_size(16)));
halves cube8(halves v) { for (int i = 0; i < 8; i++) v[i] = cube(v[i]); return v; }
float float_cube(float v) { return v * v * v; }
void float_cubes(const float *in, float *out, size_t n) { for (size_t i = 0; i < n; i++) out[i] = float_cube(in[i]); }
float widen(uint16_t bits) { uint32_t word = bits << 16; float v; memcpy(&v, &word, 4); return v; }
uint16_t chop(float v) { uint32_t word; memcpy(&word, &v, 4); return word >> 16; }
uint16_t bf16_exp(uint16_t bits) { return chop(expf(widen(bits))); }
uint8_t e5m2_negate(uint8_t bits) { return bits ^ 0x80; }
"#;

fn built() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("own.c", SOURCE);
    assert_eq!(scratch.shell("cc -O2 -ffp-contract=off -shared -fPIC own.c -o own.so -lm").status, 0);
    scratch
}

/// NumPy's float64 gives 1.1202798 at 0x1.934p+0.
#[test]
fn every_way_to_call_half_precision_code_gives_its_figures_and_replays() {
    let scratch = built();
    let codes = [
        "--lib own.so --entry cube",
        "--lib own.so --entry cube_of_bits",
        "--lib own.so --entry 'scaled_cube(x, 1.0f)'",
        "--lib own.so --entry 'stored_cube(x, &out)'",
        "--lib own.so --entry 'cubes(in, out, n)'",
        "--lib own.so --entry cube8 --lanes 8",
        "--include own.c --expr 'cube(x)'",
        "--include own.c --expr 'cube_of_bits(x)'",
        "--include own.c --expr 'stored_cube(x, &out)'",
        "--include own.c --expr 'cubes(in, out, n)'",
        "--include own.c --expr 'cube8(x)' --lanes 8",
        "--expr '(_Float16)(x * x) * x'",
    ];
    for (index, code) in codes.iter().enumerate() {
        let row = scratch
            .rows(&format!("sweep {code} --on host --dtype f16 --ref 'x^3' --range 1:2 --out run{index}"), 0)
            .remove(0);
        let figures = [&row["max_ulp"][..8], &row["worst_input"], &row["inputs"], &row["range"], &row["dtype"]];
        assert_eq!(figures, ["1.120279", "0x3e4d", "1025", "0x3c00:0x4000", "f16"], "{code}");
    }
    ["run1", "run4", "run7"].into_iter().for_each(|folder| replays(&scratch, folder));
}

#[test]
fn bfloat16_and_fp8_are_passed_as_bits_and_a_formula_takes_their_values() {
    let scratch = built();
    let figures = |arguments: &str| {
        let row = scratch.rows(&format!("sweep {arguments} --on host"), 0).remove(0);
        ["max_steps", "misrounded", "digest"].map(|name| row[name].clone())
    };
    let chopped = figures("--lib own.so --entry bf16_exp --ref 'exp(x)' --dtype bf16");
    assert_eq!(chopped, figures("--include own.c --expr 'bf16_exp(x)' --ref 'exp(x)' --dtype bf16"));
    assert_eq!(chopped[0], "1");
    for exact in [
        "--expr 'exp(x)' --dtype bf16",
        "--expr 'exp(x)' --dtype f16:e4m3",
        "--expr 'exp(x)' --dtype e5m2:e4m3 --saturate",
        "--lib own.so --entry widen --ref x --dtype bf16:f32",
        "--include own.c --expr 'widen(x)' --ref x --dtype bf16:f32",
        "--lib own.so --entry e5m2_negate --ref=-x --dtype e5m2",
        "--lib own.so --entry chop --ref x --dtype f32:bf16 --round zero --range -1.01:-1",
        "--include own.c --expr 'chop(x)' --ref x --dtype f32:bf16 --round zero --range 1:1.01",
        "--expr '_mm256_cvtps_ph(x, 0)' --flags -mf16c --lanes 8 --ref x --dtype f32:f16 --range 65000:66000",
        "--lib own.so --entry expf16",
        "--lib own.so --dtype f16",
    ] {
        assert_eq!(figures(exact)[..2], ["0", "0"], "{exact}");
    }
    let of_floats = figures("expf --dtype bf16:f32");
    assert_eq!(of_floats, figures("--lib libm.so.6 --entry expf --dtype bf16:f32"));
    assert_eq!(of_floats, figures("--expr 'expf(x)' --dtype bf16:f32"));
}

#[test]
fn each_command_takes_a_format_and_keeps_its_records_apart() {
    let (scratch, code) = (built(), "--on host --include own.c --expr 'product(x, y)' --ref 'x/3*y' --dtype f16");
    let found = scratch.rows(&format!("search {code} --range 1:2 --samples 2e6 --out run"), 0).remove(0);
    let seen = scratch.rows(&format!("eval {code} {} {}", found["worst_input"], found["worst_input_2"]), 0).remove(0);
    assert_eq!((&seen["ulp"], &seen["output"], seen["input"].len()), (&found["max_ulp"], &found["worst_output"], 6));
    let third = |a: f32| half(f64::from(a) / 3.0);
    let error = |a: f32, b: f32| {
        let f = f64::from(a) / 3.0 * f64::from(b);
        (f64::from(half((third(a) * b).into())) - f).abs() * Dtype::F16.ulps_per_unit(f)
    };
    let values = || Inputs::between(1.0, 2.0).values(Dtype::F16).map(f32::from_bits);
    let worst = values().flat_map(|a| values().map(move |b| error(a, b))).fold(0.0, f64::max);
    assert!((found["max_ulp"].parse::<f64>().unwrap() - worst).abs() < 1e-9, "{worst} {found:?}");

    let root = "--on host --expr 'sqrtf(x)' --range 1:4";
    let whole = scratch.rows(&format!("sweep {root} --dtype f16,bf16,e4m3 --out run"), 0);
    for shard in ["1/2", "2/2"] {
        scratch.rows(&format!("sweep {root} --dtype f16,bf16,e4m3 --shard {shard} --out parts"), 0);
    }
    let merged = scratch.rows("merge parts --out again", 0);
    assert!(whole.iter().all(|row| {
        merged
            .iter()
            .any(|other| ["dtype", "inputs", "max_ulp", "digest"].iter().all(|name| row[*name] == other[*name]))
    }));
    let stored = table(&std::fs::read_to_string(scratch.path().join("run/summary.csv")).unwrap());
    assert_eq!(
        stored.iter().map(|row| format!("{} {}", row["dtype"], row["inputs"])).collect::<Vec<_>>(),
        ["f16 2049", "bf16 257", "e4m3 17"]
    );
    assert!(scratch.rows("compare run again", 0).iter().all(|row| row["run"] == "1" || row["identical_to"] == "1"));
    assert_eq!(
        scratch.shell("ulpmap report run --out page.html && grep -o 'name\":\"sqrtf(x) (bf16)' page.html").out,
        "name\":\"sqrtf(x) (bf16)\n"
    );

    let differing = scratch
        .rows("diff --on host --include own.c --expr 'cube(x)' --ref 'x^3' --dtype f16 --against --expr 'x*x*x'", 1)
        .remove(0);
    assert!(
        differing["first_closer"] == "0"
            && differing["second_closer"] == differing["differing"]
            && differing["max_steps"] == "1"
    );

    scratch.write("bounds.csv", "function,metric,bound,domain,dtype\ncube,ulp,1.12,1:2,f16\ncube,ulp,1.13,0x3c00:0x4000,half\ncube,ulp,0,,bf16\n");
    let rows = scratch.rows("check --lib own.so --entry cube --ref 'x^3' --dtype f16 --bounds bounds.csv", 1);
    assert_eq!(
        rows.iter().map(|row| format!("{} {}", row["verdict"], row["worst_input"])).collect::<Vec<_>>(),
        ["broken 0x3e4d", "ok 0x3e4d"]
    );
}

#[test]
fn tables_from_before_there_were_formats_gain_their_columns() {
    let scratch = Scratch::new();
    scratch.write("search.csv", include_str!("../data/search-format-1.csv"));
    scratch.rows("sweep expf --on host --range 1:1.001 --out .", 0);
    assert_eq!(scratch.shell("sed -i -e 's/,dtype,saturates$//' -e 's/,f32,false$//' summary.csv").status, 0);
    scratch.rows("sweep expf --on host --range 1:2 --dtype f16:f32 --out .", 0);
    scratch.rows("search powf --on host --samples 1e4 --dtype bf16:f32 --out .", 0);
    let dtypes = |file: &str| {
        let rows = table(&std::fs::read_to_string(scratch.path().join(file)).unwrap());
        rows.into_iter().map(|row| row["dtype"].clone()).filter(|dtype| dtype != "f32").collect::<Vec<_>>()
    };
    assert_eq!([dtypes("summary.csv"), dtypes("search.csv")], [["f16:f32"], ["bf16:f32"]]);
    assert_eq!(
        scratch.shell("ls *.csv; cat search.csv summary.csv | grep -c ,f32").out,
        "search.csv\nsummary.csv\n3\n"
    );
}

#[test]
fn a_value_a_subject_or_a_format_that_does_not_fit_gets_its_cause() {
    let scratch = built();
    for (arguments, cause) in [
        ("sweep expf --dtype f17", "unknown format 'f17'"),
        ("sweep expf --dtype fp8", "e4m3 or e5m2"),
        ("sweep --expr x --dtype tf32", "only an output"),
        ("sweep expf --dtype f16", "expf is a function of f32, not of f16"),
        ("sweep hexp --dtype f32", "hexp is a function of f16 or bf16, not of f32"),
        ("sweep hexp", "has no hexp (f16)"),
        ("sweep --dtype e4m3", "no function of e4m3"),
        ("sweep expf --saturate", "only a narrower format"),
        ("sweep --expr x --dtype f16 --range 1e5:1e6", "no value of f16 lies in it; the nearest is 65504"),
        ("sweep --expr x --dtype bf16 --range 1.001:1.002", "the nearest are 1.0 and 1.0078125"),
        ("sweep --expr 'nextafterf(x, 9)' --dtype f16", "steps by a float"),
        ("sweep '__hmul(x,1e5)'", "f16 cannot hold 1e5"),
        ("eval hexp 70000", "its largest value is 65504"),
        ("eval hexp 0x3c", "4 hex digits"),
        ("sweep --lib libm.so.6 --entry expf --dtype f16", "a function of f32"),
        ("sweep --lib own.so --entry float_cube --ref 'x^3' --dtype f16", "another format"),
        ("sweep --lib own.so --entry cube --ref 'x^3'", "another format"),
        (
            "sweep --lib own.so --entry 'float_cubes(in, out, n)' --ref 'x^3' --dtype f16",
            "more than n values of 16 bits",
        ),
        ("sweep --include own.c --expr 'float_cubes(in, out, n)' --ref 'x^3' --dtype f16", "pointer"),
        ("sweep --lib own.so --entry 'cubes(inout, n)' --ref x --dtype f32:f16", "inout is one array"),
        ("diff --expr x --dtype f16 --against --dtype bf16", "the same formats"),
    ] {
        scratch.refuses(&format!("{arguments} --on host"), 2, &[cause]);
    }
}
