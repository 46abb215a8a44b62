//! ulpmap overwrites no file that it did not write.

use crate::common::{Scratch, table};

const SWEEP: &str = "ulpmap sweep expf --on host --range 1:1.001 --out .";
const SEARCH: &str = "ulpmap search powf --on host --samples 1e4 --out .";

#[test]
fn a_summary_that_is_someone_elses_or_was_added_to_is_kept() {
    let changes = [
        "echo mine > summary.csv",
        "sed -i 's/$/,note/' summary.csv",
        "echo 'a remark' >> summary.csv",
        "printf '\\377' > summary.csv",
        "mv summary.csv elsewhere && ln -s elsewhere summary.csv",
    ];
    for change in changes {
        let scratch = Scratch::new();
        let outcome = scratch.shell(&format!(
            "{SWEEP} && {change} && cp summary.csv before && {SWEEP} --round up && {SWEEP} && cmp summary.csv before"
        ));
        assert!(outcome.status == 0 && outcome.err.contains("summary-2.csv"), "{change}: {}", outcome.err);
        assert_eq!(table(&scratch.shell("cat summary-*.csv").out).len(), 2);
    }
}

#[test]
fn a_table_of_searches_keeps_an_extra_column_and_any_other_file_of_that_name_is_kept() {
    let scratch = Scratch::new();
    let annotate = "sed -i '1s/^/note,/; 2s/^/mine,/' search.csv";
    assert_eq!(scratch.shell(&format!("{SEARCH} && {annotate} && {SEARCH} --seed 1 && {SEARCH}")).status, 0);
    let rows = table(&scratch.shell("cat search.csv").out);
    let cells: Vec<[&str; 2]> = rows.iter().map(|row| [&*row["seed"], &*row["note"]]).collect();
    assert_eq!(cells, [["0", "mine"], ["1", ""]]);

    scratch.write("search.csv", "function,max_ulp\npowf,1\n");
    assert!(scratch.shell(SEARCH).err.contains("search-2.csv"));
    assert_eq!(scratch.shell("cat search.csv").out, "function,max_ulp\npowf,1\n");
    assert_eq!(scratch.shell("ls *.json | wc -l").out.trim(), "2");
}

#[test]
fn a_report_replaces_only_a_report() {
    let scratch = Scratch::new();
    scratch.shell(SWEEP);
    for page in ["a.md", "a.html"] {
        assert_eq!(scratch.shell(&format!("ulpmap report . --out {page} && ulpmap report . --out {page}")).status, 0);
        scratch.write(page, "mine");
        scratch.refuses(&format!("report . --out {page}"), 2, &["not a report", "--out"]);
        assert_eq!(scratch.shell(&format!("cat {page}")).out, "mine");
    }
}
