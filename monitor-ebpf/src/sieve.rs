//! The sieve that lets only reads that may be sensitive out of the kernel. The sensor then matches the whole path.
//!
//! It is a table of bits, by a hash of a few bytes of one name. A read passes if any bit that it tries is set.

const INDEX_BITS: u32 = 15;

pub type Sieve = [u8; 1 << INDEX_BITS];

/// How many bytes at the start of a name are looked at.
pub const HEAD_BYTES: usize = 4;
pub const TAIL_BYTES: usize = 3;

/// What a key is taken from.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Mesh {
    FileHead = 1,
    FileTail = 2,
    /// Of any folder above the file, within its file system.
    FolderHead = 4,
    Device = 8,
}

/// The key of a name's bytes is their little-endian value.
#[inline(always)]
pub const fn index(key: u32) -> usize {
    (key.wrapping_mul(0x9e37_79b1) >> (32 - INDEX_BITS)) as usize
}
