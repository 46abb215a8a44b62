//! The engine's events, as progress on standard error.

use std::fmt::Write;
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use super::say;
use crate::engine::Event;
use crate::report::grouped;

/// Without a terminal, progress is a plain line this often. A thread writes it, whatever the engine is doing.
const PLAIN_INTERVAL: Duration = Duration::from_millis(2500);
/// A terminal is redrawn this often.
const TICK: Duration = Duration::from_millis(250);

/// When MPFR should be done, by the forecasts so far.
#[derive(Clone, Default)]
struct Forecast(Arc<Mutex<Option<Instant>>>);

impl Forecast {
    fn end(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remaining(&self) -> Duration {
        self.end().map_or(Duration::ZERO, |end| end.saturating_duration_since(Instant::now()))
    }

    /// The time left. Inputs that go to MPFR cost a thousand times as much as others, so the `pace` so far counts only
    /// once the forecast has run out, and only if anything is `done`.
    fn left(&self, done: u64, pace: Duration) -> String {
        match self.remaining() {
            Duration::ZERO if done == 0 => "preparing".into(),
            Duration::ZERO => format!("about {} left", HumanDuration(pace)),
            remaining => format!("about {} left", HumanDuration(remaining)),
        }
    }
}

/// Shows that the run is alive, until the result is dropped.
fn heartbeat(bar: ProgressBar, forecast: Forecast) -> Sender<()> {
    let ((sender, receiver), is_terminal) = (mpsc::channel(), std::io::stderr().is_terminal());
    let beat = move || {
        while receiver.recv_timeout(if is_terminal { TICK } else { PLAIN_INTERVAL }) == Err(RecvTimeoutError::Timeout) {
            if is_terminal {
                bar.tick();
            } else {
                let percent =
                    (100 * u128::from(bar.position()) / u128::from(bar.length().unwrap_or(0).max(1))).min(100);
                let left = forecast.left(bar.position(), bar.eta());
                say(format_args!("{}: {percent}% of the run is done, {left}", bar.message()));
            }
        }
    };
    // Without the thread the run is only quieter.
    _ = std::thread::Builder::new().spawn(beat);
    sender
}

pub fn listener() -> impl Fn(Event) + Send + Sync {
    let (forecast, alive) = (Forecast::default(), Mutex::new(None));
    let shown = forecast.clone();
    let left =
        move |state: &ProgressState, out: &mut dyn Write| _ = out.write_str(&shown.left(state.pos(), state.eta()));
    let style = ProgressStyle::with_template("{spinner} {msg:20!} {wide_bar} {percent:>3}%  {left}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid").with_key("left", left));
    let keep = move |heartbeat| *alive.lock().unwrap_or_else(PoisonError::into_inner) = heartbeat;
    move |event| match event {
        Event::Started(work) => {
            bar.set_length(work);
            bar.reset_eta();
            keep(Some(heartbeat(bar.clone(), forecast.clone())));
        }
        Event::Measuring(name) => bar.set_message(name.replace(char::is_control, " ")),
        Event::Advanced(work) => bar.inc(work),
        Event::Forecast(_, _, time) if time < Duration::from_secs(1) => {}
        Event::Forecast(name, inputs, time) => {
            let end = Instant::now().checked_add(forecast.remaining() + time);
            *forecast.end() = end;
            let (about, time) =
                (grouped(inputs - inputs % 10u64.pow(inputs.max(10).ilog10() - 1)), HumanDuration(time));
            bar.suspend(|| {
                say(format_args!(
                    "{name}: the screen cannot decide some {about} inputs; MPFR will take about {time} for them"
                ))
            });
        }
        Event::Remark(remark) => {
            // The inputs of a checkpoint came in no time, and say nothing of the pace.
            bar.reset_eta();
            bar.suspend(|| say(remark));
        }
        Event::Finished => {
            keep(None);
            bar.finish_and_clear();
        }
    }
}
