//! What a result says about an operation.

pub const EPERM: u8 = 1;
pub const ENOENT: u8 = 2;
pub const EACCES: u8 = 13;
pub const EXDEV: u8 = 18;
pub const EROFS: u8 = 30;
pub const ENOSYS: u8 = 38;
pub const EOPNOTSUPP: u8 = 95;
pub const EADDRNOTAVAIL: u8 = 99;
pub const ENETUNREACH: u8 = 101;
pub const EHOSTUNREACH: u8 = 113;
const ECANCELED: i64 = 125;

/// The error, 0 for success, or `None` if it failed in a way that is no attempt at an effect.
#[inline(always)]
pub fn of(result: i64) -> Option<u8> {
    /// Nothing was there or all was done already (ENOENT, ESRCH, ENXIO, EEXIST, ENOTDIR, EISDIR, ENODATA), the call will
    /// be made again (EINTR, ENOEXEC, EAGAIN), or it was malformed (EBADF, EFAULT, EINVAL).
    const HARMLESS: u64 = bits([2, 3, 6, 17, 20, 21, 61]) | bits([4, 8, 11]) | bits([9, 14, 22]);
    const fn bits<const N: usize>(numbers: [u32; N]) -> u64 {
        let (mut set, mut index) = (0, 0);
        while index < N {
            set |= 1 << numbers[index];
            index += 1;
        }
        set
    }

    match result.wrapping_neg() {
        errno @ 1..64 if HARMLESS >> errno & 1 != 0 => None,
        // An io_uring request that never ran, or the kernel's own code for a call that it restarts.
        ECANCELED | 256..4096 => None,
        errno @ 1..256 => Some(errno as u8),
        _ => Some(0),
    }
}

/// A socket that is not there was still meant to be reached.
#[inline(always)]
pub fn of_connect(result: i64) -> Option<u8> {
    if result == -i64::from(ENOENT) { Some(ENOENT) } else { of(result) }
}

#[inline(always)]
pub fn is_denial(errno: u8) -> bool {
    matches!(errno, EPERM | EACCES | EROFS)
}
