//! Reading the kernel's and the caller's memory, at offsets that the sensor sets when it loads the probes.
//!
//! These functions are safe to call because the verifier proves each access before the program may run.

use core::{ffi::c_void, mem::MaybeUninit, ptr};

use aya_ebpf::helpers::generated as helper;
use bytemuck::Pod;
use eyewit_ebpf::layout::{FIELDS, Field, MISSING, Offsets};

#[unsafe(no_mangle)]
static OFFSETS: Offsets = [0; FIELDS.len()];

/// Reads a value in a way that the compiler cannot see through: a constant that the sensor replaces, or a length whose
/// bound the verifier has to see being checked.
#[inline(always)]
pub fn opaque<T: Copy>(value: &T) -> T {
    // SAFETY: a reference is valid to read.
    unsafe { ptr::read_volatile(value) }
}

#[inline(always)]
pub fn offset(field: Field) -> u64 {
    opaque(&OFFSETS[field as usize]).into()
}

#[inline(always)]
pub fn has(field: Field) -> bool {
    offset(field) != MISSING.into()
}

/// The address of a kernel object.
#[derive(Clone, Copy, PartialEq, Eq, Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Object(pub u64);

impl Object {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    pub fn current_task() -> Self {
        // SAFETY: the helper takes no arguments.
        Self(unsafe { helper::bpf_get_current_task_btf() } as u64)
    }

    /// A member that is embedded in this object.
    #[inline(always)]
    pub fn member(self, field: Field) -> Self {
        Self(self.0 + offset(field))
    }

    /// The object that this one is embedded in.
    #[inline(always)]
    pub fn container(self, field: Field) -> Self {
        Self(self.0 - offset(field))
    }

    /// A number that stands for it. The verifier lets no typed pointer be hashed, but does the difference of two.
    #[inline(always)]
    pub fn token<const TYPED: bool>(self) -> u64 {
        if TYPED { opaque(&self.0.wrapping_sub(opaque(&(&raw const OFFSETS as u64)))) } else { self.0 }
    }

    /// The same address, with its type forgotten, so that code which gets it from many hooks is checked alike.
    #[inline(always)]
    pub fn untyped(self) -> Self {
        Object(&raw const self as u64).value()
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// For code that serves both kinds of object: a load if the verifier knows its type, and otherwise a copy.
    #[inline(always)]
    pub fn get<const TYPED: bool, T: Pod>(self, field: Field) -> T {
        if TYPED { self.load(field) } else { self.read(field) }
    }

    /// One plain load. It takes an object whose type the verifier knows: a hook's argument, or one loaded from it.
    #[inline(always)]
    pub fn load<T: Pod>(self, field: Field) -> T {
        self.load_at(offset(field))
    }

    #[inline(always)]
    pub fn load_at<T: Pod>(self, offset: u64) -> T {
        // SAFETY: the verifier checks the offset against the object's type, and makes a fault read as zero.
        unsafe { ptr::read_volatile((self.0 + offset) as *const T) }
    }

    /// A copy through a helper, which takes any address. A bad one reads as zero.
    #[inline(always)]
    pub fn read<T: Pod>(self, field: Field) -> T {
        self.member(field).value()
    }

    #[inline(always)]
    pub fn value<T: Pod>(self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the helper fills the whole value, with zeros if it fails, and any bytes are a valid `Pod`.
        unsafe {
            helper::bpf_probe_read_kernel(value.as_mut_ptr().cast(), size_of::<T>() as u32, self.0 as *const c_void);
            value.assume_init()
        }
    }
}

/// Whose memory something is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Kernel,
    User,
}

impl Memory {
    #[inline(always)]
    pub fn read<T: Pod>(self, address: u64) -> T {
        match self {
            Self::Kernel => Object(address).value(),
            Self::User => read_user(address),
        }
    }
}

/// A value in the caller's memory. A bad address reads as zero.
#[inline(always)]
pub fn read_user<T: Pod>(address: u64) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the helper fills the whole value, with zeros if it fails, and any bytes are a valid `Pod`.
    unsafe {
        helper::bpf_probe_read_user(value.as_mut_ptr().cast(), size_of::<T>() as u32, address as *const c_void);
        value.assume_init()
    }
}

#[inline(always)]
pub fn now_ns() -> u64 {
    // SAFETY: the helper takes no arguments.
    unsafe { helper::bpf_ktime_get_boot_ns() }
}

/// Far cheaper to read than the time.
#[inline(always)]
pub fn jiffies() -> u64 {
    // SAFETY: the helper takes no arguments.
    unsafe { helper::bpf_jiffies64() }
}

/// Returns the value before. `core` offers no atomic addition on this target, though the machine has one.
///
/// # Safety
///
/// `counter` is valid, and is changed only atomically.
#[inline(always)]
pub unsafe fn increment(counter: *mut u64) -> u64 {
    #[cfg(target_arch = "bpf")]
    // SAFETY: the caller gives a valid counter.
    return unsafe {
        core::intrinsics::atomic_xadd::<u64, u64, { core::intrinsics::AtomicOrdering::SeqCst }>(counter, 1)
    };
    #[cfg(not(target_arch = "bpf"))]
    // SAFETY: the caller gives a valid counter.
    return unsafe { core::sync::atomic::AtomicU64::from_ptr(counter) }
        .fetch_add(1, core::sync::atomic::Ordering::SeqCst);
}

/// A step of [`repeat`]. It returns [`AGAIN`] or [`DONE`].
pub type Step<T> = extern "C" fn(index: u64, state: &mut T) -> u64;
pub const AGAIN: u64 = 0;
pub const DONE: u64 = 1;

/// A loop whose body the verifier checks once rather than once a turn, which keeps start-up short.
#[inline(always)]
pub fn repeat<T>(most: u32, step: Step<T>, state: &mut T) {
    // SAFETY: the helper passes `state` to `step`, whose type says that it takes it.
    unsafe { helper::bpf_loop(most, step as *mut c_void, ptr::from_mut(state).cast(), 0) };
}
