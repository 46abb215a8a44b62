//! Choosing among the builds of the catalogue.

use ulpmap::internals::device::toolkit::{Choice, Kernels, Nvcc, Release, Target};

use crate::common::Scratch;

fn chosen(kernels: &Kernels, choice: &Choice, driver: Release, card: u32) -> String {
    (kernels.choose(choice, driver, Target(card)))
        .map_or_else(|error| error.to_string(), |build| format!("{} {}", build.toolkit, build.arch))
}

/// A folder of kernels with the embedded code, and this index.
fn folder(index: serde_json::Value) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("index.json", index.to_string());
    scratch.write("subjects.ptx", include_str!("../../ptx/generated/subjects.ptx"));
    scratch
}

/// An embedded build for sm_86, as if CUDA 13.2 had compiled it.
fn newer_build() -> serde_json::Value {
    let mut build =
        serde_json::json!(Kernels::embedded().choose(&Choice::default(), Release(13, 0), Target(86)).unwrap());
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
    assert!(choose(&build, 89).contains("the kernels need 13.2"));
    build["cubins"] = serde_json::json!({"of_loop": "another", "files": {}});
    assert!(choose(&build, 89).contains("another version of ulpmap"));
    build["cubins"]["of_loop"] =
        ulpmap::internals::float::fingerprint(include_bytes!("../../ptx/generated/loop.ptx")).into();
    assert_eq!(choose(&build, 89), "13.2 sm_86");
    assert!(choose(&build, 90).contains("cannot run these kernels"));
    // sm_87 is a Tegra chip.
    assert!(choose(&build, 87).contains("cannot run these kernels"));
    assert_eq!(
        [(87, 87), (89, 87), (62, 60), (61, 60)].map(|(card, built)| Target(card).runs_cubin_of(Target(built))),
        [true, false, false, true]
    );
}

#[test]
fn an_expression_gets_the_first_nvcc_that_suits_the_card_and_the_driver() {
    let scratch = Scratch::new();
    let places = [("13.0", "sm_75 sm_90 sm_120"), ("12.2", "sm_50 sm_70 sm_75 sm_90")].map(|(release, targets)| {
        let script = format!(
            "#!/bin/sh\ncase $1 in --version) echo release {release}, V{release}.1 ;; *) echo {targets} ;; esac\n"
        );
        scratch.write("script", script);
        assert_eq!(scratch.shell(&format!("install script {release}")).status, 0);
        scratch.path().join(release)
    });
    let found = |card, driver| {
        Nvcc::find(&places, Target(card), driver).map_or_else(|error| format!("{error:?}"), |nvcc| nvcc.version)
    };
    assert_eq!(
        [found(90, Release(13, 0)), found(70, Release(13, 0)), found(90, Release(12, 0))],
        ["13.0.1", "12.2.1", "12.2.1"]
    );
    let refusal = found(120, Release(12, 8));
    assert!(refusal.contains("too new for the driver") && refusal.contains(r#"UseNvcc("12.9")"#), "{refusal}");
    let missing = |card, driver| format!("{:?}", Nvcc::find(&[], Target(card), driver).unwrap_err());
    assert!(
        missing(70, Release(13, 0)).contains("12.2")
            && missing(90, Release(12, 4)).contains("12.2")
            && missing(90, Release(13, 1)).contains("13.0")
    );
}

#[test]
fn damaged_code_is_never_loaded() {
    let scratch = folder(serde_json::json!([newer_build()]));
    let module =
        || Kernels::open(Some(scratch.path())).and_then(|kernels| kernels.module(&kernels.builds()[0], "expf"));
    assert!(module().is_ok());
    scratch.write("subjects.ptx", include_str!("../../ptx/generated/subjects.ptx").replace("fma.rn", "fma.rz"));
    assert!(module().unwrap_err().to_string().contains("the code of expf is damaged"));
}

#[test]
fn a_build_that_does_not_exist_is_refused_without_a_gpu() {
    let scratch = Scratch::new();
    scratch.refuses("sweep expf --on cuda --toolkit 12.8", 2, &["CUDA 12.8", "build-ptx", "CUDA 12.2: sm_50"]);
    scratch.refuses("sweep expf --on cuda --kernels nowhere", 2, &["nowhere/index.json"]);
    scratch.refuses("sweep expf --on host --arch sm_75", 2, &["target sm_75", "host"]);
    scratch.refuses("sweep expf --arch hopper", 2, &["such as sm_90"]);
    assert!(
        scratch.rows("list --builds", 0).iter().any(|row| row["toolkit"] == "12.2" && row["targets"] == "sm_70 sm_72")
    );
}
