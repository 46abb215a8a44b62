//! `list`, `sweep` and `eval` on the host, as users run them.

use crate::common::{Scratch, table};

const SWEEP: &str = "sweep expf 'powf(x, 2.2)' --on host --range -1.001:-1 --range 1:1.001";

#[test]
fn a_sweep_prints_the_documented_columns_and_stores_the_same() {
    let scratch = Scratch::new();
    let rows = scratch.rows(&format!("{SWEEP} --out here"), 0);
    let columns = "function device toolkit arch mode range inputs max_ulp worst_input worst_output max_steps misrounded nan_mismatches \
        inf_mismatches zero_sign_mismatches undecided digest mpfr_calls seconds";
    assert!(columns.split_whitespace().all(|column| !rows[0][column].is_empty()));
    assert_eq!((&*rows[1]["function"], &*rows[1]["inputs"]), ("powf(x,2.2)", "16778"));
    assert_eq!(table(&scratch.shell("cat here/summary.csv").out), rows);
    let plain = scratch.rows(&format!("{SWEEP} --mpfr-only"), 0);
    assert!(
        ["max_ulp", "worst_input", "misrounded", "digest"].iter().all(|&column| plain[1][column] == rows[1][column])
    );
    assert_eq!(scratch.shell("ls results/*/*.json | wc -l").out.trim(), "2");
}

#[test]
fn each_format_says_where_it_ran() {
    let scratch = Scratch::new();
    let run = |format| scratch.shell(&format!("ulpmap {SWEEP} --format {format}"));
    assert!(run("table").out.starts_with("Host: ") && run("csv").err.starts_with("Host: "));
    assert!(run("markdown").out.lines().nth(4).unwrap().starts_with("| expf "));
    let json: serde_json::Value = serde_json::from_str(&run("json").out).unwrap();
    assert!(json[0]["max_ulp"].as_f64().unwrap() > 0.49 && json[0]["inputs"] == 16778);
}

#[test]
fn records_of_other_ranges_and_rounding_modes_stay() {
    let scratch = Scratch::new();
    for options in ["1:1.001", "2:2.001", "1:1.001 --round up", "1:1.001"] {
        scratch.rows(&format!("sweep sqrtf --on host --out here --range {options}"), 0);
    }
    let rows = table(&scratch.shell("cat here/summary.csv").out);
    assert!(rows.len() == 3 && rows.iter().all(|row| row["misrounded"] == "0"));
    assert!(rows.iter().any(|row| row["rounding"] == "up" && row["max_ulp"].starts_with("0.99")));
}

#[test]
fn other_metrics_have_their_own_witnesses() {
    let row = &Scratch::new().rows("sweep --expr 'x == 3 ? 3.5f : x == 1000 ? 1001 : x' --ref x --on host --range 3:3.01,999:1001 --metric abs,rel", 0)[0];
    let cells = ["max_abs", "max_abs_input", "max_rel", "max_rel_input"].map(|column| &*row[column]);
    assert_eq!(cells, ["1", "0x447a0000", "0.16666666666666666", "0x40400000"]);
}

#[test]
fn bad_usage_names_the_cause_and_the_fix_and_writes_nothing() {
    let scratch = Scratch::new();
    scratch.write("file", "");
    for (arguments, words) in [
        ("logf epxf", ["unknown function 'epxf'", "ulpmap sweep --on host logf expf"]),
        ("Quux", ["unknown function 'Quux'", "ulpmap list"]),
        ("expf --range 2:1", ["wrong order", "1:2"]),
        ("expf --range 0.1:0.1", ["no float", "0.1f"]),
        ("expf --range 1", ["bad range", "LO:HI"]),
        ("expf --range nan:1", ["NaN", "leave the range out"]),
        ("powf", ["powf", "powf(x,3)"]),
        ("'jnf(1.5,x)'", ["integer", "jnf(3,x)"]),
        ("'powf(x,2 2)'", ["space inside", "comma"]),
        ("'ex pf'", ["space inside", "ex pf"]),
        ("__expf", ["has no __expf", "ulpmap list"]),
        ("expf --mode fast", ["fast mode", "leave it out"]),
        ("expf --out file/below", ["cannot write", "--out"]),
    ] {
        scratch.refuses(&format!("sweep --on host {arguments}"), 2, &words);
    }
    assert_eq!(scratch.shell("ls").out, "file\n");
}

#[test]
fn without_a_driver_the_program_starts_and_only_a_gpu_is_refused() {
    let scratch = Scratch::new();
    // A file that is no library stands for a driver that cannot be loaded.
    scratch.write("libcuda.so.1", "");
    let refused = scratch.shell("LD_LIBRARY_PATH=. ulpmap sweep expf --on cuda");
    assert!(
        refused.status == 3 && refused.err.contains("libcuda.so.1") && refused.err.contains("--on host"),
        "{}",
        refused.err
    );
    assert!(scratch.shell("LD_LIBRARY_PATH=. ulpmap sweep expf --range 1:1").out.starts_with("Host: "));
}

#[test]
fn what_the_libm_lacks_is_listed_as_absent() {
    let scratch = Scratch::new();
    let host =
        |name: &str| scratch.rows("list", 0).into_iter().find(|row| row["function"] == name).unwrap()["host"].clone();
    assert_eq!([host("expf"), host("erfcxf")], ["present", "absent"]);
    let all = scratch.shell("ulpmap sweep --on host --range 0.5:0.50001");
    assert!(all.status == 0 && all.out.contains(" tanhf ") && all.out.lines().last().unwrap().contains("erfcxf"));
}

#[test]
fn eval_judges_a_call_and_an_observed_result() {
    let rows = Scratch::new().rows("eval sqrt 0x1p+1 --on host --observed 1.4142137", 0);
    let cells =
        |row: usize| ["device", "input", "output", "correctly_rounded", "steps"].map(|column| &*rows[row][column]);
    assert_eq!(
        [cells(0), cells(1)],
        [
            ["host", "0x40000000", "0x3fb504f3", "0x3fb504f3", "0"],
            ["observed", "0x40000000", "0x3fb504f4", "0x3fb504f3", "1"]
        ]
    );
    assert_eq!((&rows[0]["ulp"][..9], &*rows[0]["exact"]), ("0.2030314", "1.414213562373095048801689"));
}

#[test]
fn eval_takes_negative_numbers_and_special_values() {
    let scratch = Scratch::new();
    for (call, rounded) in [
        ("powf -2 -1e0", "0xbf000000"),
        ("expf -inf", "0x00000000"),
        ("'powf(x,3)' -0", "0x80000000"),
        ("logf -pi", "0x7fffffff"),
    ] {
        let row = &scratch.rows(&format!("eval {call} --on host --double"), 0)[0];
        assert_eq!((&*row["correctly_rounded"], &*row["steps"]), (rounded, "0"), "{call}");
    }
    scratch.refuses("eval powf 2 --on host", 2, &["takes 2 numbers"]);
    scratch.refuses("eval expf 1,5 --on host", 2, &["column 2"]);
}

#[test]
fn eval_tells_a_true_double_from_one_of_float_accuracy() {
    let says = |value| {
        Scratch::new()
            .shell(&format!("ulpmap eval expf 1 --on host --double --observed {value}"))
            .out
            .contains("float accuracy")
    };
    assert_eq!(["2.718281828459045", "2.7182817459106445", "2.71828185", "3"].map(says), [false, true, true, false]);
}

#[test]
fn eval_takes_all_the_arguments_of_every_function() {
    let (scratch, host) = (Scratch::new(), ulpmap::internals::device::host::Host::new(Default::default()).unwrap());
    for entry in ulpmap::internals::subject::catalogue().iter().filter(|entry| host.has(entry)) {
        let numbers: Vec<&str> =
            (0..entry.arity).map(|place| if entry.integer == Some(place) { "3" } else { "0.7" }).collect();
        let call = format!("eval '{}' {} --on host --double", entry.name, numbers.join(" "));
        assert_eq!(scratch.shell(&format!("ulpmap {call}")).status, 0, "{call}");
        assert!(scratch.rows(&call, 0)[0]["steps"].parse::<u32>().unwrap() <= 4, "{call}");
    }
}
