//! Functions that the verifier checks once, by their signatures, and not again at each call. They keep start-up short.

use eyewit_ebpf::record::Kind;

use crate::kernel::{Memory, Object};

/// Declares such a function. It takes no reference to a constant, and no [`Object`] whose type the verifier knows.
macro_rules! global {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident($($argument:ident: $type:ty),*) $body:block) => {
        $(#[$doc])*
        #[inline(always)]
        $visibility fn $name($($argument: $type),*) {
            use $crate::global::Argument;

            #[inline(always)]
            fn body($($argument: $type),*) $body

            #[unsafe(export_name = concat!(stringify!($name), "_", line!()))]
            #[inline(never)]
            extern "C" fn $name($($argument: <$type as Argument>::Raw),*) -> i32 {
                // SAFETY: the only caller is below.
                if let ($(Some($argument),)*) = unsafe { ($(<$type>::from_raw($argument),)*) } {
                    body($($argument),*);
                }
                $crate::kernel::opaque(&0)
            }

            $name($($argument.into_raw()),*);
        }
    };
}

/// What such a function can take: in its signature, a number or a pointer that may be null.
pub trait Argument: Sized {
    type Raw;

    fn into_raw(self) -> Self::Raw;

    /// # Safety
    ///
    /// `raw` came from [`Self::into_raw`], and what it borrowed is still there.
    unsafe fn from_raw(raw: Self::Raw) -> Option<Self>;
}

macro_rules! arguments {
    ($(<$($generic:ident)?> $type:ty as $raw:ty: |$value:ident| $into:expr, $from:expr;)*) => {$(
        impl<$($generic)?> Argument for $type {
            type Raw = $raw;

            #[inline(always)]
            fn into_raw(self) -> $raw {
                let $value = self;
                $into
            }

            #[inline(always)]
            unsafe fn from_raw($value: $raw) -> Option<Self> {
                $from
            }
        }
    )*};
}

arguments! {
    // SAFETY: the caller's promise.
    <T> &T as *const T: |value| value, unsafe { value.as_ref() };
    // SAFETY: the caller's promise.
    <T> &mut T as *mut T: |value| value, unsafe { value.as_mut() };
    <> Object as u64: |value| value.0, Some(Object(value));
    <> Memory as bool: |value| value == Memory::User, Some(if value { Memory::User } else { Memory::Kernel });
    <> Kind as Kind: |value| value, Some(value);
    <> bool as bool: |value| value, Some(value);
    <> u8 as u8: |value| value, Some(value);
    <> u16 as u16: |value| value, Some(value);
    <> u32 as u32: |value| value, Some(value);
    <> i32 as i32: |value| value, Some(value);
    <> u64 as u64: |value| value, Some(value);
    <> usize as usize: |value| value, Some(value);
}
