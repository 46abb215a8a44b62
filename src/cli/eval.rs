//! `ulpmap eval`

use clap::Args;

use super::setup::{self, SetupOptions};
use super::user_code::UserCode;
use super::{Output, meant, place, subjects};
use crate::device::{Place, Setup};
use crate::error::{Error, ErrorKind, Remedy, Result};
use crate::eval::Call;
use crate::exact::Number;
use crate::float::Rounding;
use crate::report;

/// Judge one call on the GPU and on the host, side by side
#[derive(Args)]
#[command(after_help = "\
Examples:
  ulpmap eval expf 0xc15e6398
  ulpmap eval powf 2.7 -1.5 --double
  ulpmap eval x/y 1 3 --double --observed 0.3333333432674408
  ulpmap eval --expr 'x / (1.0f + expf(-x))' -20")]
pub struct Eval {
    /// A function or a slice; leave it out where the options name your own code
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
    user_code: UserCode,
    #[command(flatten)]
    setup: SetupOptions,
}

/// The chosen device, and the host beside a GPU that was not asked for by name. Each has its name in the table.
fn devices(setup: Setup) -> Vec<(&'static str, Setup)> {
    match (setup.place(), setup.on) {
        (Place::Host, _) => vec![("host", setup)],
        (Place::Cuda(_), Some(_)) => vec![("cuda", setup)],
        (Place::Cuda(_), None) => {
            let host = Setup { on: Some(Place::Host), rounding: setup.rounding, ..Setup::default() };
            vec![("cuda", Setup { rounding: Rounding::Nearest, ..setup }), ("host", host)]
        }
    }
}

impl Eval {
    fn call(&self, rounding: Rounding) -> Result<Call> {
        // With a whole library, the first word names the function.
        let dtypes = self.user_code.one_dtype("eval")?;
        let is_number = Number::parse_as(&self.subject, dtypes.unwrap_or_default().input).is_ok();
        let exports = self.user_code.exports()?.filter(|_| !is_number);
        let mut subjects = if exports.is_some() { Vec::new() } else { self.user_code.subjects()? };
        let mut words = vec![self.subject.as_str()];
        if subjects.is_empty() {
            let name;
            (name, words) = meant::call_of_numbers(&self.subject).unwrap_or((&self.subject, vec![]));
            subjects = subjects::named(name, dtypes.as_slice(), exports.as_ref())?;
        }
        words.extend([&self.x, &self.y, &self.z, &self.w].into_iter().flatten().map(String::as_str));
        let number = |word| Number::parse_as(word, subjects[0].dtypes.input);
        let typed: Vec<Number> = words.into_iter().map(number).collect::<Result<_>>()?;
        if subjects.len() > 1 {
            return Err(Error::input(format!(
                "{} has two results; name one, such as {}",
                self.subject, subjects[0].name
            )));
        }
        Call::new(self.user_code.apply(subjects)?.remove(0), typed, rounding)
    }

    pub fn run(self) -> Result<u8> {
        let call = self.call(self.setup.clone().setup().rounding)?;
        let setup = self.setup.clone().suiting(std::slice::from_ref(&call.subject)).setup();
        let observed =
            self.observed.as_deref().map(|text| Number::parse_as(text, call.subject.dtypes.output)).transpose()?;
        let (mut sides, mut notes, mut headings, mode) = (Vec::new(), Vec::new(), Vec::new(), setup.mode);
        for (index, (name, setup)) in devices(setup).into_iter().enumerate() {
            let engine = setup::engine(setup);
            let device = engine.device()?;
            if device.lacks(&call.slice) {
                notes.push(format!("{name}: {}.", device.platform().lacks(&call.subject.title())));
                continue;
            }
            let side = match call.on(name, device, engine.setup().rounding, self.double) {
                // Code for the GPU need not compile for the host.
                Err(error) if index > 0 && error.kind() == ErrorKind::Input => {
                    notes.push(format!("{name}: the code does not compile; --on host shows why."));
                    continue;
                }
                side => side?,
            };
            if self.double && side.double.is_none() {
                notes.push(format!("{name}: there is no double version of {}.", call.subject.name));
            }
            headings.push(place(&engine, Some(&call.slice))?);
            sides.push(side);
        }
        sides.extend(observed.map(|value| call.observed(&value, mode, self.double)).transpose()?);
        if sides.is_empty() {
            let message = format!("{} --observed judges a result from elsewhere", notes.join(" "));
            return Err(Error::input(message).with(Remedy::ListFunctions));
        }
        headings.iter().try_for_each(|heading| self.output.remark(heading))?;
        notes.splice(..0, report::evaluation_notes(&call, &sides));
        self.output.table(|format| report::evaluation(&call, &sides, format), &notes)?;
        Ok(0)
    }
}
