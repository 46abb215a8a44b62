//! Sweeps a Rust closure: `cargo run --release --example closure`

fn main() -> ulpmap::Result<()> {
    let record = ulpmap::sweep(|x| x / (1.0 + x.abs()), "x / (1 + fabs(x))", "-inf:inf")?;
    if let (Some(worst), Some(misrounded)) = (record.max_ulp(), record.misrounded()) {
        println!("{} ulp at {}, {misrounded} misrounded", worst.value, worst.witness.input);
    }
    Ok(())
}
