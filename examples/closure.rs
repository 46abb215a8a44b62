//! Sweeps a Rust closure: `cargo run --release --example closure`

use ulpmap::device::host::HostRunner;
use ulpmap::exact::{Reference, parse_range};
use ulpmap::sweep::{Goal, Sweep};

fn main() -> ulpmap::error::Result<()> {
    let subject = HostRunner::new(|x| x / (1.0 + x.abs()));
    let reference = Reference::parse("x / (1 + fabs(x))")?;
    let figures = Sweep::new(&subject, &reference, &Goal::default()).screened(&parse_range("-inf:inf")?)?;
    if let Some(worst) = figures.maximum {
        println!("{} ulp at {}, {} misrounded", worst.value, worst.witness.input, figures.misrounded);
    }
    Ok(())
}
