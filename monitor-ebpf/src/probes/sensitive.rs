//! Passing an opened file through the sieve. This runs for every file that a workload reads.

use eyewit_ebpf::{
    layout::Field,
    sieve::{self, HEAD_BYTES, Mesh, Sieve, TAIL_BYTES},
};

use crate::{
    kernel::{self, AGAIN, DONE, Object, opaque},
    walk::SHORT_NAME_BYTES,
};

#[unsafe(no_mangle)]
static SIEVE: Sieve = [0; _];

/// The meshes that the sieve has any bit for.
#[unsafe(no_mangle)]
static MESHES: u8 = 0;

/// A file below more folders than this passes.
const DEEPEST: u32 = 256;

#[inline(always)]
fn passes(mesh: Mesh, key: impl FnOnce() -> u32) -> bool {
    opaque(&MESHES) & mesh as u8 != 0 && opaque(&SIEVE[sieve::index(key())]) & mesh as u8 != 0
}

#[inline(always)]
pub fn head<const TYPED: bool>(dentry: Object) -> u32 {
    let length: u32 = dentry.get::<TYPED, _>(Field::DentryNameLength);
    let bytes: u32 = match length {
        ..SHORT_NAME_BYTES => dentry.get::<TYPED, _>(Field::DentryShortName),
        _ => dentry.read::<Object>(Field::DentryNameText).value(),
    };
    if length < HEAD_BYTES as u32 { bytes & ((1 << (8 * length)) - 1) } else { bytes }
}

#[inline(always)]
fn tail(dentry: Object) -> u32 {
    let start = dentry.read::<u32>(Field::DentryNameLength).saturating_sub(TAIL_BYTES as u32);
    // The fourth byte is the name's NUL.
    Object(dentry.read::<u64>(Field::DentryNameText) + u64::from(start)).value()
}

#[inline(always)]
pub fn may_be<const TYPED: bool>(dentry: Object, head: u32) -> bool {
    let device = || dentry.get::<TYPED, Object>(Field::DentrySuperblock).get::<TYPED, _>(Field::SuperblockDevice);
    if passes(Mesh::FileHead, || head) || passes(Mesh::FileTail, || tail(dentry)) || passes(Mesh::Device, device) {
        return true;
    }
    let mut climb = Climb { dentry, is_clear: 0 };
    kernel::repeat(DEEPEST, climb_one::<TYPED>, &mut climb);
    opaque(&climb.is_clear) == 0
}

struct Climb {
    dentry: Object,
    is_clear: u64,
}

extern "C" fn climb_one<const TYPED: bool>(_: u64, climb: &mut Climb) -> u64 {
    let parent: Object = climb.dentry.get::<TYPED, _>(Field::DentryParent);
    if parent == climb.dentry {
        climb.is_clear = 1;
        return DONE;
    }
    climb.dentry = parent;
    if passes(Mesh::FolderHead, || head::<TYPED>(parent)) { DONE } else { AGAIN }
}
