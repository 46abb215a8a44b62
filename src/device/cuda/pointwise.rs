//! Pointwise programs as PTX: one instruction, or a few, for each step. `src/enclosure/pointwise/program.rs` says what
//! the steps mean.

use std::sync::{Arc, PoisonError, Weak};

use super::Gpu;
use super::module::Module;
use crate::device::toolkit::generated;
use crate::enclosure::{Code, Enclosure, Program, Rows, SHIFTER, Step, place_in};
use crate::error::Result;

/// How nvcc declares the function `pointwise` of `ptx/source/piece.cuh`, up to the semicolon.
const DECLARATION: &str = ".extern .func";

/// The modules with the programs of the enclosures that are in use.
pub type Modules = Vec<(Weak<[Program]>, &'static str, Arc<Module>)>;

impl Gpu {
    /// The kernels of `ptx/source/pointwise.cu` for an enclosure, if it has programs. The driver compiles them while
    /// others may use the GPU.
    pub(super) fn pointwise(&self, enclosure: &Enclosure) -> Result<Option<Arc<Module>>> {
        self.with_programs_of(enclosure, generated!("pointwise.ptx"))
    }

    /// The same for any `kernels`.
    pub(super) fn with_programs_of(
        &self,
        Enclosure { programs, .. }: &Enclosure,
        kernels: &'static str,
    ) -> Result<Option<Arc<Module>>> {
        if programs.is_empty() {
            return Ok(None);
        }
        let held = Arc::downgrade(programs);
        let workspace = || self.workspace.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., module)) = workspace().modules.iter().find(|known| known.0.ptr_eq(&held) && known.1 == kernels)
        {
            return Ok(Some(Arc::clone(module)));
        }
        let module = Arc::new(Module::load(with_programs(kernels, programs))?);
        let modules = &mut workspace().modules;
        modules.retain(|known| known.0.strong_count() > 0);
        modules.push((held, kernels, Arc::clone(&module)));
        Ok(Some(module))
    }
}

/// The module `kernels`, with a definition in the place of its declaration of `pointwise`.
pub fn with_programs(kernels: &str, programs: &[Program]) -> String {
    let (before, declaration) = kernels.split_once(DECLARATION).expect("the kernels declare one function");
    let (signature, after) = declaration.split_once(';').expect("a declaration ends");
    let (mut tables, mut lines) = (Vec::new(), Vec::new());
    let registers = programs.iter().map(|program| program.steps.len()).max().unwrap_or(1);
    lines.push(format!(".reg .f64 s<{registers}>, t; .reg .b64 w; .reg .b32 program, n; .reg .pred p;"));
    lines.push("ld.param.b32 program, [pointwise_param_0]; ld.param.f64 s0, [pointwise_param_1];".into());
    lines.extend((1..programs.len()).map(|index| format!("setp.eq.u32 p, program, {index}; @p bra program_{index};")));
    for (index, program) in programs.iter().enumerate() {
        lines.push(format!("program_{index}:"));
        let mut table = |table: usize| (place_in(&mut tables, &program.tables[table]), &*program.tables[table]);
        lines.extend(program.steps.iter().enumerate().map(|(place, step)| instructions(place, step, &mut table)));
        let [v, radius] = program.results;
        lines.push(format!("st.param.f64 [func_retval0+0], s{v}; st.param.f64 [func_retval0+8], s{radius}; ret;"));
    }
    let table = |(index, rows): (usize, &Arc<Rows>)| {
        let values: Vec<String> = rows.values.iter().map(|value| literal(value.to_bits())).collect();
        format!(".global .align 16 .f64 table_{index}[{}] = {{{}}};\n", values.len(), values.join(", "))
    };
    let tables: String = tables.iter().enumerate().map(table).collect();
    format!("{before}{tables}.func{signature}{{\n{}\n}}\n{after}", lines.join("\n"))
}

fn literal(bits: u64) -> String {
    format!("0d{bits:016x}")
}

/// The code for the step at `place`. `table` gives a table of the program, and its index in the module.
fn instructions<'a>(place: usize, step: &Step, table: &mut impl FnMut(usize) -> (usize, &'a Rows)) -> String {
    let ([a, b, c], to) = (step.operands.map(|operand| format!("s{operand}")), format!("s{place}"));
    let [zero, one, shifter] = [0.0, 1.0, SHIFTER].map(|number| literal(number.to_bits()));
    let unary = |name: &str| format!("{name}.f64 {to}, {a};");
    let binary = |name: &str| format!("{name}.rn.f64 {to}, {a}, {b};");
    let comparison = |name: &str| format!("setp.{name}.f64 p, {a}, {b}; selp.f64 {to}, {one}, {zero}, p;");
    let shifted = format!("add.rn.f64 t, {a}, {shifter}; mov.b64 w, t;");
    match step.code {
        Code::Input => unary("abs"),
        Code::Second => format!("ld.param.f64 t, [pointwise_param_2]; abs.f64 {to}, t;"),
        Code::Number(bits) => format!("mov.f64 {to}, {};", literal(bits)),
        Code::Add => binary("add"),
        Code::Sub => binary("sub"),
        Code::Mul => binary("mul"),
        Code::Div => binary("div"),
        Code::Fma => format!("fma.rn.f64 {to}, {a}, {b}, {c};"),
        Code::Sqrt => unary("sqrt.rn"),
        Code::Abs => unary("abs"),
        Code::Neg => unary("neg"),
        Code::Floor => unary("cvt.rmi.f64"),
        Code::Rint => unary("cvt.rni.f64"),
        Code::CopySign => format!("copysign.f64 {to}, {b}, {a};"),
        Code::Less => comparison("lt"),
        Code::AtMost => comparison("le"),
        Code::Equal => comparison("eq"),
        Code::Choose => format!("setp.gt.f64 p, {a}, {zero}; selp.f64 {to}, {b}, {c}, p;"),
        Code::Field => format!(
            "mov.b64 w, {a}; shr.u64 w, w, 52; and.b64 w, w, 2047; or.b64 w, w, {}; mov.b64 t, w; sub.rn.f64 {to}, t, {shifter};",
            SHIFTER.to_bits()
        ),
        Code::Power => format!("{shifted} shl.b64 w, w, 52; mov.b64 {to}, w;"),
        Code::Polynomial(index) => {
            let (index, rows) = table(index);
            let term = |k: usize| format!("ld.global.nc.f64 t, [w+{}]; fma.rn.f64 {to}, {to}, {b}, t;\n", 8 * k);
            format!(
                "{shifted} cvt.u32.u64 n, w; min.u32 n, n, {}; mov.u64 w, table_{index}; mad.wide.u32 w, n, {}, w;\n\
                 mov.f64 {to}, {zero};\n{}",
                rows.last(),
                8 * rows.terms,
                (0..rows.terms).rev().map(term).collect::<String>()
            )
        }
    }
}
