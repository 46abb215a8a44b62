//! The table of a check: a row for each bound.

use super::search::INPUTS;
use super::{Cell, Format, Sheet};
use crate::check::{Finding, Row, Verdict, power_of_two};
use crate::float::Metric;

/// The figure that is set beside a bound.
pub(super) fn measured(row: &Row, figure: f64, is_lower_bound: bool, format: Format) -> Cell {
    let shortest =
        |output: f64| if format.is_brief() { (output as f32).to_string().parse().unwrap_or(output) } else { output };
    // A bound that is written as a power of two is easier to compare with another.
    let as_power = format.is_brief() && row.text.starts_with("2^") && !is_lower_bound;
    let cell = match row.metric {
        _ if row.figure.is_some_and(|figure| !figure.is_count()) => Cell::Number(shortest(figure)),
        _ if row.figure.is_some() => Cell::Count(figure as u64),
        Metric::Steps => Cell::Count(figure as u64),
        _ if as_power => Cell::text(power_of_two(figure)),
        _ => Cell::Error(figure),
    };
    cell.at_least_if(is_lower_bound)
}

pub fn verdicts(findings: &[Finding], format: Format) -> Sheet {
    let figure = |finding: &Finding, cell: Option<Cell>| cell.map(|cell| cell.at_least_if(finding.is_lower_bound));
    let breaches = |finding: &Finding| figure(finding, finding.breaches.map(Cell::Count));
    let text = |text: &str| (!text.is_empty()).then(|| Cell::text(text));
    let sheet = Sheet::default()
        .column("function", findings, |f| Cell::text(&f.function))
        .column("metric", findings, |f| Cell::text(f.row.measure()))
        .column("bound", findings, |f| match f.row.text.parse::<f64>() {
            Ok(number) if number < 0.0 => Cell::Digits(f.row.text.clone()),
            _ => Cell::text(&f.row.text),
        })
        .column("measured", findings, |f| Some(measured(&f.row, f.measured?, f.is_lower_bound, format)))
        .column("worst_input", findings, |f| {
            f.witness
                .map(|witness| if format.is_brief() { Cell::from(witness.input) } else { witness.input.x().into() })
        })
        .column("verdict", findings, |f| f.verdict.map(Cell::text))
        .column_if(format.is_brief(), "breaking_inputs", findings, breaches)
        .column("max_steps", findings, |f| figure(f, f.max_steps.map(|steps| Cell::Count(steps as u64))))
        .column("max_ulp", findings, |f| figure(f, f.max_ulp.map(|maximum| Cell::Error(maximum.value))))
        .column("max_ulp_input", findings, |f| f.max_ulp.map(|maximum| maximum.witness.input))
        .column("domain", findings, |f| match &f.domain {
            Some(domain) if domain.arity() == 1 && !format.is_brief() => Cell::text(domain.text(f.dtypes.input)),
            _ => Cell::text(&f.row.domain),
        })
        .column("worst_output", findings, |f| f.witness.map(|witness| witness.output))
        .column("correctly_rounded", findings, |f| f.witness.map(|witness| witness.rounded))
        .column("ratio", findings, |f| f.ratio.map(Cell::Error))
        .column("note", findings, |f| text(&f.note))
        .column("document", findings, |f| text(&f.row.document));
    let sheet = (INPUTS.iter().enumerate().skip(1))
        .fold(sheet, |sheet, (place, name)| sheet.column(name, findings, |f| f.witness?.input.arguments().nth(place)))
        .dtypes(findings, format.is_brief(), |f| f.dtypes)
        .column_if(!format.is_brief(), "breaking_inputs", findings, breaches);
    let always = ["function", "metric", "bound", "measured", "worst_input", "verdict", "domain"];
    match format {
        Format::Csv | Format::Json => sheet,
        Format::Table => sheet.select(&always, &["dtype", "breaking_inputs", "note"]),
        Format::Markdown => sheet.select(
            &always,
            &["dtype", "breaking_inputs", "max_steps", "max_ulp", "max_ulp_input", "note", "document"],
        ),
    }
}

/// How many findings have each verdict, in a line.
pub fn verdict_totals(findings: &[Finding]) -> String {
    let total = |verdict: Verdict| {
        let count = findings.iter().filter(|finding| finding.verdict == Some(verdict)).count();
        (count > 0).then(|| format!("{count} {verdict}"))
    };
    let verdicts = [Verdict::Ok, Verdict::Broken, Verdict::NotRefuted, Verdict::NotMeasured];
    verdicts.into_iter().filter_map(total).collect::<Vec<_>>().join(", ")
}
