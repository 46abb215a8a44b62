//! The table of a check: a row for each bound.

use super::search::{INPUTS, at_least};
use super::{Cell, Format, Sheet};
use crate::check::Finding;
use crate::float::{Bits, Metric};

pub fn verdicts(findings: &[Finding], format: Format) -> Sheet {
    let measured = |finding: &Finding| {
        let error = finding.measured?;
        Some(match finding.bound.metric {
            _ if finding.search.is_some() && format.is_brief() => at_least(error, format),
            Metric::Steps => Cell::Count(error as u64),
            // A bound that is written as a power of two is easier to compare with another. It too is rounded up.
            _ if format.is_brief() && finding.bound.text.starts_with("2^") && error > 0.0 => {
                Cell::text(format!("2^{:.2}", (error.log2() * 100.0).ceil() / 100.0))
            }
            _ => Cell::Error(error),
        })
    };
    let figure = |finding: &Finding, value: f64, exact: fn(f64) -> Cell| {
        Some(if finding.search.is_some() && format.is_brief() { at_least(value, format) } else { exact(value) })
    };
    let text = |text: &str| (!text.is_empty()).then(|| Cell::text(text));
    let sheet = Sheet::default()
        .column("function", findings, |f| Cell::text(&f.function))
        .column("metric", findings, |f| Cell::text(f.bound.metric))
        .column("bound", findings, |f| Cell::text(&f.bound.text))
        .column("measured", findings, measured)
        .column("worst_input", findings, |f| match &f.search {
            Some(search) if format.is_brief() => Some(Cell::text(Bits::listed(&search.arguments))),
            _ => f.witness.map(|witness| witness.input.into()),
        })
        .column("verdict", findings, |f| f.verdict.map(Cell::text))
        .column("max_steps", findings, |f| figure(f, f.max_steps?, |steps| Cell::Count(steps as u64)))
        .column("max_ulp", findings, |f| figure(f, f.max_ulp?.value, Cell::Error))
        .column("max_ulp_input", findings, |f| match &f.search {
            Some(search) => text(&Bits::listed(&search.max_ulp_arguments)),
            None => f.max_ulp.map(|maximum| maximum.witness.input.into()),
        })
        .column("domain", findings, |f| match &f.domain {
            Some(inputs) if !format.is_brief() => Cell::text(inputs),
            _ => Cell::text(&f.bound.domain),
        })
        .column("worst_output", findings, |f| f.witness.map(|witness| witness.output))
        .column("correctly_rounded", findings, |f| f.witness.map(|witness| witness.rounded))
        .column("ratio", findings, |f| f.ratio.map(Cell::Error))
        .column("note", findings, |f| text(&f.note))
        .column("document", findings, |f| text(&f.bound.document));
    let sheet = INPUTS.iter().enumerate().skip(1).fold(sheet, |sheet, (place, name)| {
        sheet.column(name, findings, |f| f.search.as_ref()?.arguments.get(place).copied().map(Bits))
    });
    let always = ["function", "metric", "bound", "measured", "worst_input", "verdict", "domain"];
    match format {
        Format::Csv | Format::Json => sheet,
        Format::Table => sheet.select(&always, &["note"]),
        Format::Markdown => sheet.select(&always, &["max_steps", "max_ulp", "max_ulp_input", "note", "document"]),
    }
}
