//! The engine's events, as progress on standard error.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::say;
use crate::engine::Event;
use crate::report::grouped;

/// Without a terminal, progress is a plain line this often.
const PLAIN_INTERVAL: Duration = Duration::from_secs(15);

pub fn listener() -> impl Fn(Event) + Send + Sync {
    let style =
        ProgressStyle::with_template("{msg:20!} {wide_bar} {percent:>3}%  {eta} left").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    let last_line = (!std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now()));
    move |event| match event {
        Event::Started(work) => {
            bar.set_length(work);
            bar.reset_eta();
        }
        Event::Measuring(name) => bar.set_message(name.replace(char::is_control, " ")),
        Event::Advanced(work) => {
            bar.inc(work);
            let last = last_line.as_ref().and_then(|last| last.try_lock().ok());
            if let Some(mut last) = last.filter(|last| last.elapsed() >= PLAIN_INTERVAL) {
                *last = Instant::now();
                let percent = (100 * bar.position() / bar.length().unwrap_or(0).max(1)).min(100);
                say(format_args!(
                    "{}: {percent}% of the run is done, about {} left",
                    bar.message(),
                    HumanDuration(bar.eta())
                ));
            }
        }
        Event::Forecast(_, _, time) if time < Duration::from_secs(1) => {}
        Event::Forecast(name, inputs, time) => {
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
        Event::Finished => bar.finish_and_clear(),
    }
}
