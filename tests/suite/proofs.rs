//! The cache of enclosures.

use crate::common::Scratch;

#[test]
fn no_entry_of_the_cache_changes_a_figure() {
    let scratch = Scratch::new();
    let sweep = |subject: &str| {
        let line = format!("XDG_CACHE_HOME=$PWD/cache ulpmap sweep {subject} --on host --range 1:2^32 --format csv");
        let mut row = crate::common::table(&scratch.shell(&line).out).remove(0);
        row.remove("seconds");
        row
    };
    let entries = || scratch.shell("ls -i cache/ulpmap/enclosures").out;
    let (root, first) = (sweep("sqrtf"), entries());
    assert_eq!(first.lines().count(), 1);
    assert_eq!((sweep("sqrtf"), entries()), (root.clone(), first), "the entry is used, and not written again");

    let path =
        std::fs::read_dir(scratch.path().join("cache/ulpmap/enclosures")).unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&path).unwrap();
    sweep("1/x");
    let other = std::fs::read_dir(path.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let other = std::fs::read(other.into_iter().find(|other| *other != path).unwrap()).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let mut stale = whole.clone();
    stale[whole.windows(15).position(|text| text == br#"ulpmap_build":""#).unwrap() + 15] = b'x';
    for damaged in [flipped, stale, other, whole[..whole.len() - 1].to_vec()] {
        std::fs::write(&path, damaged).unwrap();
        assert_eq!(sweep("sqrtf"), root);
        assert!(std::fs::read(&path).unwrap() == whole, "the entry is proved again");
    }
}
