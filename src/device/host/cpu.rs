//! The host's CPU: its name, and its vectors.

use super::loop_text::vector_bytes;
use crate::error::Error;
use crate::float::Dtypes;

/// The model, from `/proc/cpuinfo`.
pub fn name() -> String {
    from_info(&std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default()).unwrap_or("unknown CPU".into())
}

/// Linux gives an Arm core as the numbers of its maker and its design. These are from `asm/cputype.h` there.
const ARM_CORES: [(&str, &str, &str); 19] = [
    ("0x41", "0xd03", "Arm Cortex-A53"),
    ("0x41", "0xd05", "Arm Cortex-A55"),
    ("0x41", "0xd07", "Arm Cortex-A57"),
    ("0x41", "0xd08", "Arm Cortex-A72"),
    ("0x41", "0xd0b", "Arm Cortex-A76"),
    ("0x41", "0xd0c", "Arm Neoverse N1"),
    ("0x41", "0xd40", "Arm Neoverse V1"),
    ("0x41", "0xd41", "Arm Cortex-A78"),
    ("0x41", "0xd42", "Arm Cortex-A78AE"),
    ("0x41", "0xd49", "Arm Neoverse N2"),
    ("0x41", "0xd4f", "Arm Neoverse V2"),
    ("0x41", "0xd83", "Arm Neoverse V3AE"),
    ("0x41", "0xd84", "Arm Neoverse V3"),
    ("0x41", "0xd8e", "Arm Neoverse N3"),
    ("0x43", "0x0af", "Cavium ThunderX2"),
    ("0x46", "0x001", "Fujitsu A64FX"),
    ("0x48", "0xd01", "HiSilicon TSV110"),
    ("0x4e", "0x004", "NVIDIA Carmel"),
    ("0xc0", "0xac3", "AmpereOne"),
];

fn from_info(info: &str) -> Option<String> {
    let field = |name: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let Some((maker, part)) = field("CPU implementer").zip(field("CPU part")) else {
        return field("model name").or(field("cpu")).map(String::from);
    };
    let known = ARM_CORES.iter().find(|core| (core.0, core.1) == (maker, part));
    Some(known.map_or(format!("Arm implementer {maker} part {part}"), |core| core.2.into()))
}

/// The floats that fill the widest register of code that takes so many values at a time.
pub fn floats_in(lanes: u32, Dtypes { input, output }: Dtypes) -> u32 {
    if lanes == 1 { 1 } else { vector_bytes(input, lanes).max(vector_bytes(output, lanes)) / 4 }
}

/// Why this CPU cannot take vectors of so many floats, if it cannot. `isa` is the letter in a name of the vector ABI.
pub fn obstacle(lanes: u32, isa: Option<char>) -> Option<Error> {
    if lanes > 16 {
        return Some(Error::input(format!("such a vector has {} bits, and none has more than 512", 32 * lanes)));
    }
    #[cfg(target_arch = "x86_64")]
    let (needed, is_here) = match (lanes, isa) {
        (_, Some('n')) => ("NEON", false),
        (8, Some('d')) => ("AVX2", is_x86_feature_detected!("avx2")),
        (8, _) => ("AVX", is_x86_feature_detected!("avx")),
        (16, _) => ("AVX-512", is_x86_feature_detected!("avx512f")),
        _ => ("SSE", true),
    };
    #[cfg(not(target_arch = "x86_64"))]
    let (needed, is_here) = match (lanes, isa) {
        (4, None | Some('n')) => ("NEON", cfg!(target_arch = "aarch64")),
        _ => ("SSE or AVX", lanes == 1),
    };
    (!is_here).then(|| {
        Error::input(format!("this code takes vectors of {} bits and needs {needed}, which this CPU lacks", 32 * lanes))
    })
}

/// The compiler's flag for intrinsics on vectors of so many floats, where it needs one.
pub fn flag_for(lanes: u32) -> Option<&'static str> {
    match lanes {
        8 if obstacle(8, Some('d')).is_none() => Some("-mavx2"),
        8 => Some("-mavx"),
        16 => Some("-mavx512f"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arm_core_is_named_by_its_design() {
        let arm = |part| {
            from_info(&format!("model name\t: ARMv8 Processor rev 1\nCPU implementer\t: 0x41\nCPU part\t: {part}\n"))
        };
        assert_eq!(
            [arm("0xd4f").unwrap(), arm("0xfff").unwrap()],
            ["Arm Neoverse V2", "Arm implementer 0x41 part 0xfff"]
        );
        assert_eq!(from_info("cpu family\t: 25\nmodel name\t: AMD EPYC\n").unwrap(), "AMD EPYC");
    }
}
