//! `ulpmap eval`

use clap::Args;

use super::Output;
use super::own::Own;
use super::place::{Place, Where};
use crate::device::Device;
use crate::device::host::Host;
use crate::error::{Error, Result};
use crate::eval::{Call, Side};
use crate::exact::Number;
use crate::float::Rounding;
use crate::record::Bench;
use crate::report;
use crate::subject::{Entry, Subject};

/// Judge one call on the GPU and on the host, side by side
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap eval expf 0xc15e6398
  ulpmap eval powf 2.7 -1.5 --double
  ulpmap eval x/y 1 3 --double --observed 0.3333333432674408
  ulpmap eval --expr 'x / (1.0f + expf(-x))' -20")]
pub struct Eval {
    /// A function or a slice; leave it out with --expr, --ptx or --lib
    #[arg(allow_hyphen_values = true)]
    subject: String,
    /// The arguments: decimal, hex float (0x1.4p+1), bits (0x40200000), inf, nan or pi
    // One positional each, since a list would take the options after a negative number too.
    #[arg(allow_hyphen_values = true)]
    x: Option<String>,
    #[arg(allow_hyphen_values = true)]
    y: Option<String>,
    #[arg(allow_hyphen_values = true)]
    z: Option<String>,
    #[arg(allow_hyphen_values = true)]
    w: Option<String>,
    /// Also run the double-precision function, and take --observed as a double
    #[arg(long)]
    double: bool,
    /// A result that was seen elsewhere
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    observed: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    own: Own,
    #[command(flatten)]
    place: Place,
}

/// A device, its name in the table, and how it rounds.
type Named = (&'static str, Box<dyn Device>, Rounding);

impl Eval {
    fn call(&self) -> Result<Call> {
        let own = self.own.subject()?;
        let words = own
            .as_ref()
            .map(|_| &self.subject)
            .into_iter()
            .chain([&self.x, &self.y, &self.z, &self.w].into_iter().flatten());
        let typed: Vec<Number> = words.map(|word| Number::parse(word)).collect::<Result<_>>()?;
        let mut call = match (own, Entry::named(&self.subject).as_deref()) {
            (Some(subject), _) => Call::at(subject, typed),
            (_, Ok(&[entry])) => Call::of(entry, typed),
            (_, Ok([first, ..])) => {
                Err(Error::input(format!("{} has two results; name one, such as {}", self.subject, first.name)))
            }
            _ => Call::at(Subject::named(&self.subject)?.remove(0), typed),
        }?;
        call.subject.ftz = self.own.ftz;
        Ok(call)
    }

    /// The chosen device, and the host beside a GPU that was not asked for by name.
    fn devices(&self) -> Result<Vec<Named>> {
        let mut place = self.place.clone();
        if place.device() == Where::Host {
            return Ok(vec![("host", place.open()?, place.round)]);
        } else if place.on.is_some() {
            return Ok(vec![("cuda", place.open()?, place.round)]);
        }
        let rounding = std::mem::take(&mut place.round);
        Ok(vec![("cuda", place.open()?, place.round), ("host", Box::new(Host::new(rounding)?), rounding)])
    }

    pub fn run(self) -> Result<u8> {
        let (call, observed) = (self.call()?, self.observed.as_deref().map(Number::parse).transpose()?);
        let (mut sides, mut notes): (Vec<Side>, Vec<String>) = Default::default();
        let mut headings = Vec::new();
        for (index, (name, device, rounding)) in self.devices()?.into_iter().enumerate() {
            let platform = device.platform_of(&call.subject);
            if !device.has(&call.subject) {
                notes.push(format!("{name}: {} has no {}.", platform.library(), call.name()));
                continue;
            }
            match call.on(name, &Bench { rounding, ..Bench::new(&*device) }, self.double) {
                // Code for the GPU need not compile for the host.
                Err(Error::Input(_)) if index > 0 => {
                    notes.push(format!("{name}: the code does not compile; --on host shows why."))
                }
                side => {
                    let side = side?;
                    notes.extend(
                        (self.double && side.double.is_none())
                            .then(|| format!("{name}: there is no double version of {}.", call.name())),
                    );
                    headings.push(report::describe(&platform, rounding));
                    sides.push(side);
                }
            }
        }
        sides.extend(observed.map(|value| call.observed(&value, self.double)).transpose()?);
        if sides.is_empty() {
            return Err(Error::input(format!(
                "{} `ulpmap list` shows where it is available, and --observed judges a result from elsewhere",
                notes.join(" ")
            )));
        }
        headings.iter().try_for_each(|heading| self.output.remark(heading))?;
        notes.splice(..0, report::evaluation_notes(&call, &sides));
        self.output.table(&report::evaluation(&call, &sides, self.output.format), &notes)?;
        Ok(0)
    }
}
