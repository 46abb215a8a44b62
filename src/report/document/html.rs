//! The report as one page that needs nothing else: its data, and the style and the script that show it.

use maud::{DOCTYPE, PreEscaped, html};

use super::{Document, TITLES};

const STYLE: [&str; 3] =
    [include_str!("page/page.css"), include_str!("page/tables.css"), include_str!("page/maps.css")];

/// The files share one scope, and the last starts the page.
const SCRIPT: [&str; 19] = [
    include_str!("page/data.js"),
    include_str!("page/elements.js"),
    include_str!("page/state.js"),
    include_str!("page/runs.js"),
    include_str!("page/table.js"),
    include_str!("page/columns.js"),
    include_str!("page/overview.js"),
    include_str!("page/axes.js"),
    include_str!("page/panel.js"),
    include_str!("page/pointing.js"),
    include_str!("page/zoom.js"),
    include_str!("page/legend.js"),
    include_str!("page/binades.js"),
    include_str!("page/heat.js"),
    include_str!("page/function.js"),
    include_str!("page/changes.js"),
    include_str!("page/formats.js"),
    include_str!("page/manual.js"),
    include_str!("page/main.js"),
];

/// The page loads nothing, whatever its data says.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

impl Document<'_> {
    pub fn html(&self) -> String {
        // Without a `<`, no text of a record can end the element that holds it.
        let data = serde_json::to_string(&self.data()).expect("the page is plain data").replace('<', "\\u003c");
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (TITLES[0]) }
                    link rel="icon" href="data:,";
                    style { (PreEscaped(STYLE.concat())) }
                }
                body {
                    header {
                        h1 { (TITLES[0]) }
                        nav {}
                        input #filter type="search" placeholder="Find a function" aria-label="Find a function";
                        details #runs { summary {} div {} }
                    }
                    main {}
                    noscript { "This page needs JavaScript. A report in Markdown does not: ulpmap report DIR... --out FILE.md" }
                    script #data type="application/json" { (PreEscaped(data)) }
                    script type="module" { (PreEscaped(SCRIPT.concat())) }
                }
            }
        };
        page.into_string() + "\n"
    }
}
