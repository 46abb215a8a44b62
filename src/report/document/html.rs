//! The report as one page that needs nothing else. maud escapes all text but our style, script and charts.

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rayon::prelude::*;

use super::{Document, Section, TITLE, chart};
use crate::check::Table;
use crate::compare::{Documented, Runs};
use crate::record::Record;
use crate::report::binades::NEGLIGIBLE;
use crate::report::terminal::MAP_HEADING;
use crate::report::{Cell, Sheet, runs};

/// With `linked`, the table is sortable, and each row's first cell leads to the section of the same index.
fn table(sheet: &Sheet, linked: bool) -> Markup {
    let value = Cell::number;
    let is_numeric =
        |column: usize| sheet.rows().filter_map(|mut row| row.nth(column)).any(|cell| value(cell).is_some());
    html! {
        div.scroll { table.sortable[linked] {
            thead { tr { @for (column, name) in sheet.names().map(|name| name.replace('_', " ")).enumerate() {
                th.number[is_numeric(column)] scope="col" { @if linked { button { (name) } } @else { (name) } }
            } } }
            tbody { @for (index, row) in sheet.rows().enumerate() { tr { @for (column, cell) in row.enumerate() {
                td.number[value(cell).is_some()] data-value=[value(cell).filter(|_| linked)] {
                    @if linked && column == 0 { a href={ "#task-" (index) } { (cell.brief()) } } @else { (cell.brief()) }
                }
            } } } }
        } }
    }
}

/// Part of a page, as a notebook shows one: `text`, and the error map of each sweep.
pub fn excerpt(text: &str, records: &[Record]) -> String {
    let runs = Runs::of([(Path::new(""), records.iter().filter(|record| record.is_exhaustive()).cloned())]);
    let bounds = Table::open(Path::new("cuda")).expect("the built-in table is valid");
    let sections = Document::new(&runs, &Documented::new(bounds, false)).sections;
    // The map that is drawn takes the place of the one in text.
    let text = text.split(MAP_HEADING).next().unwrap_or_default().trim_end();
    let figures = html! {
        pre { (text) }
        @for section in &sections {
            figure style="margin:0;max-width:1000px;overflow-x:auto;background:#fff;color:#000" {
                figcaption { (section.title) }
                (PreEscaped(chart::error_map(section)))
            }
        }
    };
    figures.into_string()
}

impl Document<'_> {
    pub fn html(&self) -> String {
        let sections: Vec<Markup> =
            self.sections.par_iter().enumerate().map(|(index, section)| section.html(index)).collect();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (TITLE) }
                    link rel="icon" href="data:,";
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (TITLE) }
                    h2 { "Runs" }
                    (table(&runs(self.comparison), false))
                    h2 #overview { "Worst cases" }
                    @for note in self.notes() { p.note { (note) } }
                    (table(&self.overview(), true))
                    h2 { "Functions" }
                    p.note {
                        "Beyond the binades that a map shows, no result is misrounded and no error is above " (NEGLIGIBLE)
                        " ulp. The first binade holds zero and the subnormals, and the last holds infinity and the NaNs. "
                        "A dashed line is a documented bound. One of n steps is drawn at n + 0.5 ulp, since the correctly "
                        "rounded result may itself be half an ulp off. Absolute and relative bounds are not drawn."
                    }
                    @for section in sections { (section) }
                    script { (PreEscaped(include_str!("sort.js"))) }
                }
            }
        };
        page.into_string() + "\n"
    }
}

impl Section<'_> {
    fn html(&self, index: usize) -> Markup {
        let platform = |record: &Record| crate::report::describe(&record.identity.platform, record.identity.rounding);
        html! {
            section id={ "task-" (index) } {
                h3 { (self.title) " " a.back href="#overview" { "to the table" } }
                figure {
                    ul.legend {
                        @for (place, variant) in self.variants.iter().enumerate() { li {
                            span.key style={ "border-color:" (chart::css_colour(place)) } {}
                            b { (variant.name) } " " (platform(variant.record))
                            @if variant.name.starts_with("runs") { ", and others with the same outputs" }
                        } }
                        @if !self.bounds.is_empty() { li {
                            span.key.bound {} b { "documented" } " " (self.bound_texts().join("; "))
                        } }
                    }
                    div.chart role="img" aria-label="Max ulp and share misrounded, by sign and binade of x" { (PreEscaped(chart::error_map(self))) }
                }
                (table(&self.figures(), false))
                div.chart role="img" aria-label="Histogram of steps" { (PreEscaped(chart::histogram(self))) }
                details { summary { "The histogram's counts" } (table(&self.histogram(), false)) }
                ul { @for remark in self.remarks() { li { (remark) } } }
                pre { (self.replay()) }
            }
        }
    }
}
