//! Each command that measures, on little work, as a whole process.

use crate::{Options, on_gpu, table};

pub fn run(options: &Options) {
    let on_host = [
        "list",
        "eval expf 1 --on host",
        "eval powf 2.7 2.7 --double --on host",
        "sweep expf --on host --range 1:1.00011909",
        "sweep sinf --on host --range 1e20:1.0000879e20",
        "sweep lgammaf --on host --range -100.00763:-100",
        "sweep logf --on host --range 1:2",
        "diff expf --on host --range 1:1.00011909 --against --round up",
        "search powf --on host --samples 1e5",
    ];
    let with_gpu = ["eval expf 1", "sweep expf --range 1:1.00011909", "check expf", "search powf --samples 1e5"];
    let time = |command: &&str| {
        (command.to_string(), vec![1e3 * options.run(5, &command.split(' ').collect::<Vec<_>>(), &[])])
    };
    table(
        "command",
        &["ms"],
        &on_host.iter().chain(with_gpu.iter().filter(|_| on_gpu())).map(time).collect::<Vec<_>>(),
    );
}
