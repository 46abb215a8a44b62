use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ulpmap::Dtypes;
use ulpmap::internals::device::Loaded;
use ulpmap::internals::device::host::HostSubject;
use ulpmap::internals::enclosure::Enclosure;
use ulpmap::internals::exact::Reference;
use ulpmap::internals::float::{Inputs, SIGN, Span, pow2};
use ulpmap::internals::record::{Census, Figures, MapRow};
use ulpmap::internals::sweep::{Goal, Sweep, Tally, audit};
use ulpmap::{Maximum, Result, Rounding, Subject};

pub fn host<'a>(function: impl Fn(f32) -> f32 + Send + Sync + 'a) -> Loaded<'a> {
    Loaded::Host(HostSubject::new(function, 1, Dtypes::F32))
}

pub fn named(name: &str) -> Subject {
    Subject::named(name).unwrap().remove(0)
}

/// The subject's reference when rounding to nearest.
pub fn nearest(subject: &Subject) -> Reference {
    subject.reference(Rounding::Nearest).unwrap()
}

/// A whole sweep, without an engine.
pub trait Whole {
    fn audit(&self, enclosure: &Enclosure) -> Result<()>;
    fn run(&self, inputs: &Inputs, enclosure: Option<&Enclosure>) -> Result<Figures>;
    fn screened(&self, inputs: &Inputs) -> Result<Figures>;

    fn mpfr_only(&self, inputs: &Inputs) -> Result<Figures> {
        self.run(inputs, None)
    }
}

impl Whole for Sweep<'_> {
    fn audit(&self, enclosure: &Enclosure) -> Result<()> {
        audit(self.screen, self.judge.reference, enclosure, self.judge.goal.rules)
    }

    fn run(&self, inputs: &Inputs, enclosure: Option<&Enclosure>) -> Result<Figures> {
        let mut tally = Tally::default();
        enclosure.map_or(Ok(()), |enclosure| self.audit(enclosure))?;
        self.add(&mut tally, inputs, enclosure)?;
        self.finish(&mut tally)
    }

    fn screened(&self, inputs: &Inputs) -> Result<Figures> {
        self.run(inputs, Some(&Enclosure::new(self.judge.reference, inputs, self.judge.goal.rules.rounding)))
    }
}

/// Whether two methods agree on a maximum: exactly, unless it is a plateau. `unit` is that of its metric.
pub fn is_same_maximum(a: Option<Maximum>, b: Option<Maximum>, unit: f64) -> bool {
    let is_near = |(a, b): (Maximum, Maximum)| {
        (a.plateau || b.plateau) && (a.value - b.value).abs() <= pow2(-20) * a.value.max(b.value).max(unit)
    };
    a == b || a.zip(b).is_some_and(is_near)
}

pub fn is_same_row_error(a: Option<f64>, b: Option<f64>) -> bool {
    a == b || a.zip(b).is_some_and(|(a, b)| (a - b).abs() <= pow2(-10).max(a.max(b) * pow2(-20)))
}

/// The first figure that differs by more than its tolerance, if any does.
pub fn difference(a: &Figures, b: &Figures, unit: f64) -> Option<String> {
    let exact = |of: &Figures| {
        let census = Census { map: vec![], heat: None, mpfr_calls: 0, ..of.census().clone() };
        let heat = of.census().heat.clone().map(|heat| (heat.sides, heat.misrounded, heat.digest));
        (census, heat, of.census().map.len(), of.max_steps, of.mismatches, of.undecided, of.first_undecided)
    };
    let is_same_row =
        |a: &MapRow, b: &MapRow| *a == MapRow { max_ulp: a.max_ulp, ..*b } && is_same_row_error(a.max_ulp, b.max_ulp);
    if exact(a) != exact(b) {
        Some(format!("{:?} against {:?}", exact(a), exact(b)))
    } else if !is_same_maximum(a.maximum, b.maximum, unit) {
        Some(format!("{:?} against {:?}", a.maximum, b.maximum))
    } else if let Some((a, b)) = a.census().heat.as_ref().zip(b.census().heat.as_ref()) {
        let mut cells = a.max_ulp.iter().zip(&b.max_ulp).enumerate();
        cells.find(|(_, (a, b))| !is_same_row_error(**a, **b)).map(|cell| format!("cell {cell:?}"))
    } else {
        let mut rows = a.census().map.iter().zip(&b.census().map);
        rows.find(|(a, b)| !is_same_row(a, b)).map(|(a, b)| format!("{a:?} against {b:?}"))
    }
}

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
    let kind = |piece: &ulpmap::internals::enclosure::Piece| (piece.form, piece.decisive);
    let large: Vec<_> = enclosure.pieces.iter().filter(|piece| piece.span().count() > 64).collect();
    let changes = large.windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).map(|pair| pair[1].first);
    let mut places = random.choose_multiple(changes, 12);
    places.extend((0..8).map(|_| random.u32(..)));
    places.extend((0..8).map(|_| large[random.usize(..large.len())].last));
    places.extend(fixed.into_iter().chain(huge).flat_map(|x| [x.to_bits(), x.to_bits() ^ SIGN]));
    // The thresholds of results that round to zero or infinity lie inside pieces.
    let class = |input: u32, piece: &ulpmap::internals::enclosure::Piece| {
        (piece.value(input, &enclosure.tables) as f32).classify()
    };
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
    runner: &Loaded,
    reference: &Reference,
    goal: &Goal,
    inputs: &Inputs,
    enclosure: Option<&Enclosure>,
) -> Figures {
    agreed(Sweep::new(runner, reference, goal), inputs, enclosure)
}

/// The same for any sweep.
#[track_caller]
pub fn agreed(sweep: Sweep, inputs: &Inputs, enclosure: Option<&Enclosure>) -> Figures {
    let (reference, goal) = (sweep.judge.reference, sweep.judge.goal);
    let screened = enclosure.map_or_else(|| sweep.screened(inputs), |enclosure| sweep.run(inputs, Some(enclosure)));
    let (screened, plain) = (screened.unwrap(), sweep.mpfr_only(inputs).unwrap());
    assert_eq!(
        difference(&screened, &plain, goal.rules.metric.unit()),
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
        .map(|row| row.unwrap())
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
    let subjects = slices.split_whitespace().flat_map(|name| Subject::named(name).unwrap());
    let mut all: Vec<Reference> =
        Subject::of_one_argument(Dtypes::F32).into_iter().chain(subjects).map(|subject| nearest(&subject)).collect();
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
