//! The worked examples of the manual give what it shows.
//!
//! In a `console` block, a line after `$ ` is a command. Each other line must be in its output, with any spacing, and
//! with any text in place of `...`.

use crate::common::Scratch;

/// Runs the blocks of the manual that need a GPU, or those that do not, and gives the number of commands.
pub fn run_examples(on_gpu: bool) -> usize {
    let (scratch, mut count) = (Scratch::new(), 0);
    std::os::unix::fs::symlink(std::path::absolute("examples").unwrap(), scratch.path().join("examples")).unwrap();
    let blocks = concat!(
        include_str!("../../docs/own-code.md"),
        include_str!("../../docs/libraries.md"),
        include_str!("../../docs/references.md"),
        include_str!("../../docs/method.md"),
        include_str!("../../docs/tuning.md")
    )
    .split("```console")
    .skip(1)
    .map(|rest| rest.split("```").next().unwrap());
    for block in blocks.filter(|block| on_gpu != (block.contains("--on host") || block.contains("--lib"))) {
        for (command, shown) in
            block.split("\n$ ").skip(1).map(|example| example.split_once('\n').unwrap_or((example, "")))
        {
            let (outcome, squeeze) =
                (scratch.shell(command), |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" "));
            assert!(outcome.status < 2, "{command}: {}", outcome.err);
            for line in shown.lines() {
                let fits = |printed: &str| {
                    let printed = squeeze(printed);
                    line.split("...")
                        .try_fold(0, |at, part| printed[at..].find(&squeeze(part)).map(|found| at + found))
                        .is_some()
                };
                assert!(outcome.out.lines().any(fits), "{command}: no '{line}' in\n{}", outcome.out);
            }
            count += 1;
        }
    }
    count
}

#[test]
fn the_examples_for_the_host_give_what_the_manual_shows() {
    assert!(run_examples(false) >= 4);
}
