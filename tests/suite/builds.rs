//! Choosing among the builds of the catalogue.

use ulpmap::subject::{Choice, Kernels, Release, Target};

use crate::common::Scratch;

fn chosen(kernels: &Kernels, choice: &Choice, driver: Release, card: u32) -> String {
    (kernels.choose(choice, driver, card))
        .map_or_else(|error| error.to_string(), |build| format!("{} sm_{}", build.toolkit, build.arch))
}

/// A folder of kernels with the embedded code, and this index.
fn folder(index: serde_json::Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("index.json", index.to_string());
    scratch.write("subjects.ptx", include_str!("../../ptx/subjects.ptx"));
    scratch
}

/// An embedded build for sm_86, as if CUDA 13.2 had compiled it.
fn newer_build() -> serde_json::Value {
    let mut build = serde_json::json!(Kernels::embedded().choose(&Choice::default(), Release(13, 0), 86).unwrap());
    build["toolkit"] = "13.2".into();
    build
}

#[test]
fn the_default_is_the_newest_toolkit_that_the_driver_loads_at_the_target_of_the_card() {
    let cases = [((12, 2), 50), ((12, 8), 120), ((13, 0), 70), ((13, 0), 89), ((13, 2), 120), ((14, 0), 130)];
    let builds = cases
        .map(|((major, minor), card)| chosen(&Kernels::embedded(), &Choice::default(), Release(major, minor), card));
    assert_eq!(builds, ["12.2 sm_50", "12.2 sm_90", "12.2 sm_70", "13.0 sm_89", "13.0 sm_120", "13.0 sm_121"]);
}

#[test]
fn a_chosen_build_is_taken_or_refused_with_the_reason() {
    let choose = |toolkit, arch: Option<u32>, driver| {
        chosen(&Kernels::embedded(), &Choice { toolkit, arch: arch.map(Target), ..Choice::default() }, driver, 90)
    };
    assert_eq!(choose(None, Some(61), Release(13, 0)), "12.2 sm_61");
    assert_eq!(choose(Some(Release(12, 2)), None, Release(13, 0)), "12.2 sm_90");
    assert!(choose(None, Some(120), Release(13, 0)).contains("this card is sm_90"));
    assert!(choose(Some(Release(13, 0)), Some(50), Release(13, 0)).contains("CUDA 13.0: sm_75 sm_80"));
    assert!(choose(Some(Release(13, 0)), None, Release(12, 4)).contains("update the driver"));
    assert!(choose(None, None, Release(12, 0)).contains("need 12.2"));
}

#[test]
fn a_toolkit_newer_than_the_driver_needs_machine_code_for_the_generation_of_the_card() {
    let mut build = newer_build();
    let choose = |build: &serde_json::Value, card| {
        let kernels = Kernels::open(Some(folder(serde_json::json!([build])).path()));
        kernels.map_or_else(
            |error| error.to_string(),
            |kernels| chosen(&kernels, &Choice::default(), Release(13, 0), card),
        )
    };
    assert!(choose(&build, 89).contains("--cubin"));
    build["cubins"] = serde_json::json!({"of_loop": "another", "files": {}});
    assert!(choose(&build, 89).contains("another version of ulpmap"));
    build["cubins"]["of_loop"] = ulpmap::subject::fingerprint(include_bytes!("../../ptx/loop.ptx")).into();
    assert_eq!(choose(&build, 89), "13.2 sm_86");
    assert!(choose(&build, 90).contains("cannot run these kernels"));
}

#[test]
fn damaged_code_is_never_loaded() {
    let scratch = folder(serde_json::json!([newer_build()]));
    let module =
        || Kernels::open(Some(scratch.path())).and_then(|kernels| kernels.module(&kernels.builds()[0], "expf"));
    assert!(module().unwrap().is_some());
    scratch.write("subjects.ptx", include_str!("../../ptx/subjects.ptx").replace("fma.rn", "fma.rz"));
    assert!(module().unwrap_err().to_string().contains("the code of expf is damaged"));
}

#[test]
fn a_build_that_does_not_exist_is_refused_without_a_gpu() {
    let scratch = Scratch::new();
    scratch.refuses("sweep expf --on cuda --toolkit 12.8", 2, &["CUDA 12.8", "build-ptx", "CUDA 12.2: sm_50"]);
    scratch.refuses("sweep expf --on cuda --kernels nowhere", 2, &["nowhere/index.json"]);
    scratch.refuses("sweep expf --on host --arch sm_75", 2, &["--arch sm_75", "host"]);
    scratch.refuses("sweep expf --arch hopper", 2, &["such as sm_90"]);
    assert!(
        scratch.rows("list --builds", 0).iter().any(|row| row["toolkit"] == "12.2" && row["targets"] == "sm_70 sm_72")
    );
}
