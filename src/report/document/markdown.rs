//! The report as Markdown, with its error maps in text.

use rayon::prelude::*;

use super::{Document, Section, TITLE};
use crate::report::{Format, Sheet, error_map, escape_markdown, runs};

fn table(sheet: &Sheet) -> String {
    sheet.render(Format::Markdown) + "\n"
}

fn paragraphs(texts: &[String]) -> String {
    texts.iter().map(|text| escape_markdown(text) + "\n\n").collect()
}

/// No line of `text` starts with text from a record, so none can close the fence.
fn fenced(language: &str, text: &str) -> String {
    format!("```{language}\n{text}```\n\n")
}

impl Document<'_> {
    pub fn markdown(&self) -> String {
        let sections: String = self.sections.par_iter().map(Section::markdown).collect();
        let (runs, overview, notes) =
            (table(&runs(self.comparison)), table(&self.overview()), paragraphs(&self.notes()));
        format!(
            "# {TITLE}\n\n## Runs\n\n{runs}## Worst cases\n\n{overview}{notes}## Functions\n\n{}\n",
            sections.trim_end()
        )
    }
}

impl Section<'_> {
    fn markdown(&self) -> String {
        let bounds: Vec<String> = self.bound_texts().iter().map(|bound| format!("Documented: {bound}")).collect();
        let maps: Vec<String> =
            self.variants.iter().map(|variant| format!("{}\n{}", variant.name, error_map(variant.record))).collect();
        [
            format!("### {}\n\n", escape_markdown(&self.title)),
            table(&self.figures()),
            paragraphs(&bounds),
            fenced("text", &maps.join("\n")),
            table(&self.histogram()),
            paragraphs(&self.remarks()),
            fenced("sh", &self.replay()),
        ]
        .concat()
    }
}
