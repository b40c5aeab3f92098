//! The lines of `/proc/self/mountinfo`, as bytes: a mount point need not be UTF-8.

pub struct Entry<'a> {
    pub id: u32,
    pub major: u32,
    pub minor: u32,
    pub root: Vec<u8>,
    pub point: Vec<u8>,
    pub file_system: &'a [u8],
}

pub fn entries(mountinfo: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    mountinfo.split(|&byte| byte == b'\n').filter_map(|line| {
        let mut fields = line.split(|&byte| byte == b' ');
        let id = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
        let (major, minor) = str::from_utf8(fields.nth(1)?).ok()?.split_once(':')?;
        let (root, point) = (unescape(fields.next()?), unescape(fields.next()?));
        let file_system = fields.skip_while(|field| *field != b"-").nth(1)?;
        Some(Entry { id, major: major.parse().ok()?, minor: minor.parse().ok()?, root, point, file_system })
    })
}

/// The kernel writes a space, tab, newline or backslash as a backslash and three octal digits.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    path
}
