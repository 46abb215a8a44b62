//! The PTX that ranks the outputs of a search: a kernel of `ptx/source/search.cu`, with code for one reference.

use crate::device::host::in_double;
use crate::device::toolkit::generated;
use crate::device::toolkit::ptx::{inlined, items, needed};
use crate::error::{Error, Result};
use crate::exact::{Expr, Op};
use crate::float::Rules;

/// The kernel `ulpmap_rank` with `reference` in its gap, and no more primitives than it calls.
pub fn ranking_module(reference: &Expr, rules: Rules) -> Result<String> {
    let (source, kernel) =
        (generated!("search.ptx"), if rules == Rules::default() { "ulpmap_rank_usual" } else { "ulpmap_rank" });
    let mut program = Program { items: items(source), lines: String::new(), registers: 0 };
    let result = program.emit(reference)?;
    let body =
        format!(".reg .f64 value_<{}>;\n{}mov.f64 reference_result, {result};", program.registers + 1, program.lines);
    let items: Vec<String> = program.items.iter().map(|item| item.replace("REFERENCE_BODY", &body)).collect();
    // What the primitives use comes first, since PTX needs a name to be declared before its use.
    let (kernels, others): (Vec<&str>, Vec<&str>) =
        needed(&items, kernel).map(String::as_str).partition(|item| item.contains(".entry "));
    let header = source.split_inclusive(".address_size 64\n").next().unwrap_or_default();
    Ok([header, &others.concat(), &kernels.concat().replace(kernel, "ulpmap_rank")].concat())
}

/// The PTX for a reference so far.
struct Program {
    /// Those of `ptx/generated/search.ptx`.
    items: Vec<String>,
    lines: String,
    registers: usize,
}

impl Program {
    /// Adds the code for `expr`, and gives the register of its value.
    fn emit(&mut self, expr: &Expr) -> Result<String> {
        let operands = expr.children().map(|child| self.emit(child)).collect::<Result<Vec<_>>>()?;
        match expr {
            Expr::Var(place) => Ok(format!("argument_{place}")),
            Expr::Number(_) | Expr::Pi | Expr::Within(_) => {
                Ok(self.instruction("mov", &[format!("0d{:016x}", in_double(expr, &[[0.0]; 4])[0].to_bits())]))
            }
            Expr::Neg(_) => Ok(self.instruction("neg", &operands)),
            Expr::Arith(Op::Mul, ..) => Ok(self.instruction("mul.rn", &operands)),
            Expr::Arith(Op::Div, ..) => Ok(self.instruction("div.rn", &operands)),
            Expr::Arith(Op::Add, ..) => self.call("sum", &operands),
            Expr::Arith(Op::Sub, ..) => {
                let negated = self.instruction("neg", &operands[1..]);
                self.call("sum", &[operands[0].clone(), negated])
            }
            Expr::Unary(function, _) => self.call(function.name, &operands),
            Expr::Binary(function, ..) => self.call(function.name, &operands),
            Expr::Select(..) => {
                let (result, [condition, a, b]) = (self.register(), [0, 1, 2].map(|place| &operands[place]));
                self.lines += &format!(
                    "{{\n.reg .pred holds;\nsetp.neu.f64 holds, {condition}, 0d0000000000000000;\n\
                     selp.f64 {result}, {a}, {b}, holds;\n}}\n"
                );
                Ok(result)
            }
        }
    }

    fn register(&mut self) -> String {
        self.registers += 1;
        format!("value_{}", self.registers)
    }

    fn instruction(&mut self, name: &str, operands: &[String]) -> String {
        let result = self.register();
        self.lines += &format!("{name}.f64 {result}, {};\n", operands.join(", "));
        result
    }

    /// Every primitive takes two operands, and one of a single argument ignores the second.
    fn call(&mut self, name: &str, operands: &[String]) -> Result<String> {
        let symbol = format!("double_{name}");
        let definition = self.items.iter().find(|item| item.contains(&format!(" {symbol}(")));
        let body = definition.and_then(|item| inlined(&item.replace(&symbol, "subject"), 64)).ok_or_else(|| {
            Error::input(format!("a search on the GPU cannot rank by {name}; write the reference without it"))
        })?;
        let (result, a, b) = (self.register(), &operands[0], &operands[operands.len() - 1]);
        self.lines += &format!(
            "{{\n.reg .b64 subject_param_<2>, subject_result;\nmov.b64 subject_param_0, {a};\nmov.b64 subject_param_1, {b};\n\
             {body}\nmov.b64 {result}, subject_result;\n}}\n"
        );
        Ok(result)
    }
}
