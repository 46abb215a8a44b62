//! Types that Rust shares with the kernels. Each is defined once, in Rust, and gives its own declaration in C++.
//! `device::launches` gathers those in the header `abi.cuh`, where nvcc checks every size and offset.

use std::marker::PhantomData;

/// A type that has the same layout on the host and on a GPU.
pub trait Shared: Copy {
    /// The declaration of a variable of this type.
    fn declare(name: &str) -> String;

    /// The definition of the type, unless C++ has it.
    fn define() -> String {
        String::new()
    }
}

macro_rules! primitives {
    ($($type:ty => $name:literal),*) => {$(
        impl Shared for $type {
            fn declare(name: &str) -> String {
                format!("{} {name}", $name)
            }
        }
    )*};
}
primitives!(bool => "bool", i32 => "int", u32 => "u32", u64 => "u64", f32 => "float", f64 => "double");

impl<T: Shared, const N: usize> Shared for [T; N] {
    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{N}]"))
    }
}

/// The address of a `T` in a GPU's memory.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Pointer<T>(pub u64, pub PhantomData<T>);

impl<T: Shared> Shared for Pointer<T> {
    fn declare(name: &str) -> String {
        T::declare(&format!("*{name}"))
    }
}

/// The name of a variant in C++: `METRIC_INF_STEPS` for `Metric::InfSteps`.
pub fn constant_name(type_name: &str, variant: &str) -> String {
    let spaced = variant.chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain([letter]));
    type_name.chars().chain(spaced).collect::<String>().to_uppercase()
}

/// Defines structs, or one enum, and makes them [`Shared`].
macro_rules! shared {
    ($(#[$note:meta])* pub enum $name:ident { $($(#[$variant_note:meta])* $variant:ident),* $(,)? }) => {
        $(#[$note])*
        #[repr(u32)]
        pub enum $name { $($(#[$variant_note])* $variant),* }

        impl $crate::abi::Shared for $name {
            fn declare(name: &str) -> String {
                format!("{} {name}", stringify!($name))
            }

            fn define() -> String {
                let variants = [$($crate::abi::constant_name(stringify!($name), stringify!($variant))),*];
                format!("enum {} : u32 {{ {} }};\n", stringify!($name), variants.join(", "))
            }
        }
    };
    ($($(#[$note:meta])* pub struct $name:ident { $($(#[$field_note:meta])* $vis:vis $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$note])*
        #[repr(C)]
        pub struct $name { $($(#[$field_note])* $vis $field: $type),* }

        impl $crate::abi::Shared for $name {
            fn declare(name: &str) -> String {
                format!("{} {name}", stringify!($name))
            }

            fn define() -> String {
                let name = stringify!($name);
                let fields = [$(<$type as $crate::abi::Shared>::declare(stringify!($field))),*].join("; ");
                let offsets = [$((stringify!($field), std::mem::offset_of!(Self, $field))),*]
                    .map(|(field, offset)| format!(" && offsetof({name}, {field}) == {offset}"));
                let size = size_of::<Self>();
                format!("struct {name} {{ {fields}; }};\nstatic_assert(sizeof({name}) == {size}{}, \"\");\n", offsets.concat())
            }
        }
    )*};
}
pub(crate) use shared;
