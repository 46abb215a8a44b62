//! The options that ask a sweep for more than its maximum, and the files that its answers go to.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Output, Session, print, say};
use crate::error::{Error, Result};
use crate::float::Metric;
use crate::record::{Questions, Record};
use crate::report::{self, Format};
use crate::store::{self, Page};

#[derive(Args)]
#[command(next_help_heading = "Further figures")]
pub struct QuestionOptions {
    /// Also find the largest absolute or relative error, the mean errors, the least and the largest output, or how often
    /// the output rises and falls
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    metric: Vec<Extra>,
    /// Count the inputs that are more than so many ulps off
    #[arg(long, value_name = "ULPS", allow_hyphen_values = true)]
    above: Option<f64>,
    /// List the N worst inputs, up to 1,000,000
    #[arg(long, value_name = "N")]
    worst: Option<usize>,
    #[command(flatten)]
    pub files: Files,
}

#[derive(Args)]
pub struct Files {
    /// Write the inputs of --above or --worst to this CSV file, worst first
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    /// Draw the least and the largest signed error along the range in this SVG file: in ulps, or as --metric abs or rel.
    /// For a box, draw its heat map
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Extra {
    Abs,
    Rel,
    Mean,
    Outputs,
    Monotone,
}

impl QuestionOptions {
    pub fn metrics(&self) -> Vec<Metric> {
        let all = [(Extra::Abs, Metric::Abs), (Extra::Rel, Metric::Rel)];
        all.into_iter().filter(|(extra, _)| self.metric.contains(extra)).map(|(_, metric)| metric).collect()
    }

    /// Refuses what could not be answered for so many subjects, in this format.
    pub fn questions(&self, subjects: usize, format: Format) -> Result<Questions> {
        let questions = Questions {
            above: self.above,
            mean: self.metric.contains(&Extra::Mean),
            outputs: self.metric.contains(&Extra::Outputs),
            monotone: self.metric.contains(&Extra::Monotone),
            list: self.files.list.is_some() || self.worst.is_some(),
            worst: self.worst,
            curve: self.files.plot.is_some(),
        };
        if self.worst.is_some() && self.files.list.is_none() && !format.is_brief() {
            return Err(Error::input("beside CSV or JSON, --worst needs a file of its own; add --list FILE.csv"));
        } else if subjects > 1 && questions.list {
            return Err(several(subjects));
        }
        questions.check().and_then(|()| self.files.check(subjects)).map(|()| questions)
    }
}

fn several(subjects: usize) -> Error {
    Error::input(format!("a list or a plot is of one subject, and here are {subjects}; name one"))
}

impl Files {
    fn pages(&self) -> impl Iterator<Item = (&PathBuf, Page)> {
        self.list.iter().map(|path| (path, Page::List)).chain(self.plot.iter().map(|path| (path, Page::Plot)))
    }

    /// Refuses, before any long work, files that could not be written.
    pub fn check(&self, subjects: usize) -> Result<()> {
        if subjects > 1 && self.pages().next().is_some() {
            return Err(several(subjects));
        } else if let Some(path) =
            self.plot.as_ref().filter(|path| !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("svg")))
        {
            return Err(Error::input(format!("a plot is SVG, so end the name {} with .svg", path.display())));
        } else if self.list.is_some() && self.list == self.plot {
            return Err(Error::input("the list and the plot need a file each"));
        }
        self.pages().try_for_each(|(path, page)| page.make_room(path))
    }

    /// Refuses files for which a sweep with these questions has kept nothing.
    pub fn check_kept(&self, questions: &Questions) -> Result<()> {
        match (self.list.is_some() && !questions.list) || (self.plot.is_some() && !questions.curve) {
            true => {
                Err(Error::input("these shards were swept without --list or --plot; give it to `ulpmap sweep` too"))
            }
            false => Ok(()),
        }
    }

    /// Writes the record's list and its plot. A list without a file is printed.
    pub fn write(&self, record: &Record, output: &Output) -> Result<()> {
        let list = report::listed(&record.answers().list);
        Session::keep(|results| results.listed = list.clone());
        if self.list.is_none() && output.format.is_brief() && !record.answers().list.is_empty() {
            print(&format!("\n{}", list.render(output.format)))?;
        }
        for (path, page) in self.pages() {
            let text =
                if page == Page::List { list.render(Format::Csv) } else { report::plot(record).unwrap_or_default() };
            store::write_page(path, page, &text)?;
            if !Session::keeps_results() {
                say(format_args!("The {page} is in {}", path.display()));
            }
        }
        Ok(())
    }
}
