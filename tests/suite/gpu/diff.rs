//! `diff` on the GPU.

use ulpmap::internals::device::{BLOCK, Device};
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::parse_range;
use ulpmap::internals::float::Inputs;
use ulpmap::{Dtype, Dtypes};
use ulpmap::{Mode, Rounding, Subject};

use super::{SMALL, gpu};
use crate::common::{Scratch, awkward, nearest, reference};
use crate::diff::{both_ways, closer};

#[test]
#[ignore = "needs a GPU"]
fn the_kernel_agrees_with_mpfr_for_the_whole_catalogue_in_small_chunks() {
    let gpus = [Mode::Default, Mode::Fast].map(|mode| gpu(mode, SMALL));
    // Against the identity, nearly every output of a subject differs, and by any distance.
    let identity = gpus[0].load(&Subject::named("ldexpf(x,0)").unwrap()[0]).unwrap();
    for subject in Subject::of_one_argument(Dtypes::F32).iter().filter(|subject| !gpus[0].lacks(subject)) {
        let runners = gpus.each_ref().map(|gpu| gpu.load(subject).unwrap());
        let inputs = awkward(&Enclosure::new(&nearest(subject), &Inputs::all(), Rounding::Nearest), 150, 1);
        both_ways([&runners[0], &runners[1]], &nearest(subject), &inputs);
        both_ways([&identity, &runners[1]], &nearest(subject), &inputs);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn close_calls_that_find_no_room_are_not_lost() {
    let gpu = gpu(Mode::Default, SMALL);
    let runners = ["ldexpf(x,0)", "ldexpf(x,1)"].map(|name| gpu.load(&Subject::named(name).unwrap()[0]).unwrap());
    // The reference is just above the midpoint of x and 2x, so every input is a close call.
    let outcome = both_ways(
        [&runners[0], &runners[1]],
        &reference("1.5*x + sin(x)/2^100"),
        &parse_range("1:1.03", Dtype::F32).unwrap(),
    );
    assert!(outcome.inputs > 3 * u64::from(BLOCK));
    assert_eq!(closer(&outcome), [0, outcome.inputs, 0]);
}

#[test]
#[ignore = "needs a GPU"]
fn between_toolkits_asinhf_changes_and_expf_does_not() {
    let rows = Scratch::new().rows("diff expf asinhf --toolkit 12.2 --against --toolkit 13.0", 1);
    let count = |column: &str| rows[1][column].parse::<u64>().unwrap();
    assert_eq!((&*rows[0]["differing"], &*rows[0]["toolkit"], &*rows[0]["against_toolkit"]), ("0", "12.2", "13.0"));
    assert!(count("first_closer") > count("second_closer") && count("second_closer") > 0);
}

#[test]
#[ignore = "needs a GPU"]
fn own_code_is_compared_on_the_gpu_on_either_side() {
    let scratch = Scratch::new();
    scratch.write("k.cu", "extern \"C\" __global__ void k(const float* x, float* y, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = __expf(x[i]); }");
    assert_eq!(scratch.shell("nvcc -ptx k.cu").status, 0);
    let counts = |arguments: &str| {
        let row = &scratch.rows(&format!("diff {arguments}"), 1)[0];
        ["first_closer", "second_closer"].map(|column| row[column].clone())
    };
    let [precise, fast] = counts("expf --against __expf");
    assert_eq!(counts("expf --against --ptx k.ptx --ref 'exp(x)'"), [precise.clone(), fast.clone()]);
    assert_eq!(counts("--ptx k.ptx --ref 'exp(x)' --against --expr 'expf(x)'"), [fast, precise]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_differs_from_the_host_where_a_square_root_is_approximate() {
    let scratch = Scratch::new();
    assert_eq!(scratch.rows("diff sqrtf --range 1:4 --against --on host", 0)[0]["differing"], "0");
    let fast = &scratch.rows("diff sqrtf --mode fast --range 1:4 --against --on host", 1)[0];
    assert_eq!((&*fast["first_closer"], &fast["second_closer"]), ("0", &fast["differing"]));
}
