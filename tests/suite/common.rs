use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ulpmap::device::Runner;
use ulpmap::enclosure::Enclosure;
use ulpmap::exact::Reference;
use ulpmap::float::{Inputs, SIGN, Span};
use ulpmap::sweep::{Figures, Goal, Sweep};

pub fn reference(text: &str) -> Reference {
    Reference::parse(text).unwrap()
}

/// The inputs within `reach` of a bit pattern.
pub fn around(bits: u32, reach: u32) -> Span {
    Span::new(bits.saturating_sub(reach), bits.saturating_add(reach))
}

/// Inputs around zero, the subnormals, poles, zeros, infinity and the NaNs, in both signs; around a seeded choice of
/// the places where the enclosure changes its kind, which are the thresholds of overflow, underflow and saturation;
/// and around seeded places anywhere.
pub fn awkward(enclosure: &Enclosure, reach: u32, seed: u64) -> Inputs {
    use std::f32::consts::{FRAC_PI_2, PI};
    let fixed = [
        0.0,
        f32::MIN_POSITIVE,
        0.5,
        1.0,
        1.461_632,
        FRAC_PI_2,
        2.0,
        2.404_826,
        2.457_025,
        PI,
        4.0,
        32.0,
        64.0,
        2048.0,
    ];
    let huge = [4_194_304.0, 8_388_608.0, 16_777_216.0, 7.729_179e28, f32::INFINITY, f32::NAN];
    let mut random = fastrand::Rng::with_seed(seed);
    let kind = |piece: &ulpmap::enclosure::Piece| (piece.form, piece.decisive);
    let large: Vec<_> = enclosure.pieces.iter().filter(|piece| piece.span().count() > 64).collect();
    let changes = large.windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).map(|pair| pair[1].first);
    let mut places = random.choose_multiple(changes, 12);
    places.extend((0..8).map(|_| random.u32(..)));
    places.extend((0..8).map(|_| large[random.usize(..large.len())].last));
    places.extend(fixed.into_iter().chain(huge).flat_map(|x| [x.to_bits(), x.to_bits() ^ SIGN]));
    // The thresholds of results that round to zero or infinity lie inside pieces.
    let class =
        |input: u32, piece: &ulpmap::enclosure::Piece| (piece.value(input, &enclosure.tables) as f32).classify();
    for piece in
        random.choose_multiple(large.iter().filter(|piece| class(piece.first, piece) != class(piece.last, piece)), 6)
    {
        let (mut low, mut high) = (piece.first, piece.last);
        while high - low > 1 {
            let middle = low.midpoint(high);
            *if class(middle, piece) == class(piece.first, piece) { &mut low } else { &mut high } = middle;
        }
        places.push(high);
    }
    places.into_iter().map(|place| around(place, reach)).collect()
}

/// Sweeps by the screen and by MPFR alone, demands the same figures, and gives the screen's.
#[track_caller]
pub fn both_ways(
    runner: &dyn Runner,
    reference: &Reference,
    goal: &Goal,
    inputs: &Inputs,
    enclosure: Option<&Enclosure>,
) -> Figures {
    let sweep = Sweep::new(runner, reference, goal);
    let screened = enclosure.map_or_else(|| sweep.screened(inputs), |enclosure| sweep.run(inputs, Some(enclosure)));
    let (screened, plain) = (screened.unwrap(), sweep.mpfr_only(inputs).unwrap());
    assert_eq!(
        screened.difference(&plain, goal.rules.metric.unit()),
        None,
        "{} under {:?}",
        reference.text(),
        goal.rules
    );
    screened
}

/// The program. `ULPMAP` names it where the tests run apart from their build.
pub fn program() -> PathBuf {
    std::path::absolute(std::env::var_os("ULPMAP").unwrap_or(env!("CARGO_BIN_EXE_ulpmap").into())).unwrap()
}

/// A folder to run the program in.
pub struct Scratch(tempfile::TempDir);

pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path().join(name), contents).unwrap();
    }

    /// Runs a line of the shell, in which `ulpmap` is the program.
    pub fn shell(&self, line: &str) -> Outcome {
        let script = format!("ulpmap() {{ \"$ULPMAP\" \"$@\"; }}; {line}");
        let output = Command::new("sh")
            .args(["-c", &script])
            .env("ULPMAP", program())
            .current_dir(self.path())
            .output()
            .unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), out, err }
    }

    /// The CSV rows that the program prints, if it exits with `status`.
    #[track_caller]
    pub fn rows(&self, arguments: &str, status: i32) -> Vec<HashMap<String, String>> {
        let outcome = self.shell(&format!("ulpmap {arguments} --format csv"));
        assert_eq!(outcome.status, status, "{arguments}: {}{}", outcome.out, outcome.err);
        table(&outcome.out)
    }

    /// Demands that the program exits with `status`, and says all of `words`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, status: i32, words: &[&str]) {
        let outcome = self.shell(&format!("ulpmap {arguments}"));
        assert!(
            outcome.status == status && words.iter().all(|word| outcome.err.contains(word)),
            "{arguments}: {} {}",
            outcome.status,
            outcome.err
        );
    }
}

pub fn table(csv: &str) -> Vec<HashMap<String, String>> {
    csv::ReaderBuilder::new()
        .comment(Some(b'#'))
        .from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// The references of the catalogue, and others that each take a path of their own.
pub fn references() -> Vec<Reference> {
    let slices = "powf(-2,x) powf(-1.0001,x) powf(-1,x) powf(-0,x) powf(-inf,x) powf(1,x) powf(0.5,x) powf(nan,x) powf(x,0) powf(x,2) \
        powf(x,3) powf(x,-3) powf(x,0.5) powf(x,-0.5) powf(x,101) powf(x,inf) powf(x,nan) jnf(3,x) ynf(3,x) ldexpf(x,-30) \
        fmodf(x,7.747) fmodf(-2.87e30,x) remainderf(x,-6) remainderf(0x1.8p100,x) fmodf(x,3e-44)";
    let formulas = "1/(1+exp(-x)) x/(1+exp(-x)) log(1+exp(x)) 0.5*x*(1+erf(x/sqrt(2))) 0.5*x*(1+tanh(sqrt(2/pi)*(x+0.044715*x^3))) \
        3*x x+1 x/3 sin(x)/x (exp(x)-1)/x 1-cos(2*x+1) sqrt(x+1)-sqrt(x) exp(x)/(1+exp(x)) sin(2*pi*x) x/(1+fabs(x)) x/sqrt(1+x^2) 4*x fmax(x,0) hypot(x,3) atan2(x,-3) \
        x-floor(x) x-rint(x) (exp(x)-exp(-x))/(exp(x)+exp(-x)) log(1/(1+exp(-x))) log(cosh(x)) 1-tanh(x)^2";
    let subjects = slices.split_whitespace().flat_map(|name| ulpmap::subject::Subject::named(name).unwrap());
    let mut all: Vec<Reference> =
        ulpmap::subject::Subject::all().into_iter().chain(subjects).map(|subject| subject.reference).collect();
    all.extend(formulas.split_whitespace().map(reference));
    all.sort_by(|a, b| a.text().cmp(b.text()));
    all.dedup_by(|a, b| a.text() == b.text());
    all
}

/// Each of [`references`] with its enclosure on all inputs, for rounding to nearest.
pub fn enclosures() -> &'static [(Reference, Enclosure)] {
    static ALL: std::sync::LazyLock<Vec<(Reference, Enclosure)>> = std::sync::LazyLock::new(|| {
        let enclose = |reference| (Enclosure::new(&reference, &Inputs::all(), Default::default()), reference);
        references().into_iter().map(enclose).map(|(enclosure, reference)| (reference, enclosure)).collect()
    });
    &ALL
}
