//! The stored form of activity. File effects come by the million and are much like the one before, so each is written
//! as its difference from that. Any other record is a zero and then its postcard encoding.
//!
//! A file effect is its kind, a byte of [`has`] bits, the fields that those call for, and its paths. A path is how many
//! bytes it shares with the one before, how many follow, and those.

use std::borrow::Cow;

use super::{
    Activity, Effect, EffectKind, FileState, Marks, Outcome, ProcessId, Target, Text, Word,
    wire::{put, put_number, put_signed, take, take_number, take_signed},
};

const OTHER: u8 = 0;

mod has {
    pub const NEW_PROCESS: u8 = 1 << 0;
    /// An outcome other than `completed`, marks or an aspect.
    pub const DETAILS: u8 = 1 << 1;
    pub const SOURCE: u8 = 1 << 2;
    pub const FILE: u8 = 1 << 3;
    pub const NEW_DEVICE: u8 = 1 << 4;
    pub const EXISTED: u8 = 1 << 5;
    pub const SIZE: u8 = 1 << 6;
    pub const MODE: u8 = 1 << 7;
}

/// What the last file effect was. It starts afresh with each block.
#[derive(Default)]
struct Last {
    process: u64,
    device: u32,
    inode: u64,
}

#[derive(Default)]
pub struct Packer {
    last: Last,
    target: Vec<u8>,
}

/// Holds the record that it read last, whose buffers the next one reuses.
#[derive(Default)]
pub struct Unpacker {
    last: Last,
    file_effect: Option<Activity<'static>>,
    other: Option<Activity<'static>>,
    spare_source: String,
}

impl Packer {
    pub fn pack(&mut self, activity: &Activity, out: &mut Vec<u8>) {
        let Some((effect, target, source)) = as_file_effect(activity) else {
            out.push(OTHER);
            return put(out, activity);
        };
        let Effect { process, kind, outcome, errno, marks, file, aspect, .. } = *effect;
        let has_details = outcome != Outcome::Completed || errno != 0 || !marks.is_empty() || aspect.is_some();
        let (start, bit) = (out.len(), |is_so: bool, bit: u8| if is_so { bit } else { 0 });
        out.extend_from_slice(&[kind as u8 + 1, 0]);
        let mut bits = bit(has_details, has::DETAILS) | bit(source.is_some(), has::SOURCE);
        if std::mem::replace(&mut self.last.process, process.0) != process.0 {
            bits |= has::NEW_PROCESS;
            put_number(out, process.0);
        }
        if has_details {
            put(out, &(outcome, errno, marks, aspect));
        }
        if let Some(FileState { device, inode, existed, size, mode }) = file {
            bits |= has::FILE
                | bit(existed, has::EXISTED)
                | bit(size.is_some(), has::SIZE)
                | bit(mode.is_some(), has::MODE);
            if std::mem::replace(&mut self.last.device, device) != device {
                bits |= has::NEW_DEVICE;
                put_number(out, device.into());
            }
            put_signed(out, inode.wrapping_sub(std::mem::replace(&mut self.last.inode, inode)) as i64);
            size.into_iter().chain(mode.map(u64::from)).for_each(|number| put_number(out, number));
        }
        out[start + 1] = bits;
        let shared = put_path(out, &self.target, target);
        self.target.truncate(shared);
        self.target.extend_from_slice(&target.as_bytes()[shared..]);
        if let Some(source) = source {
            put_path(out, target.as_bytes(), source);
        }
    }
}

impl Unpacker {
    /// The record that was read last.
    pub fn current(&self) -> Option<&Activity<'static>> {
        self.other.as_ref().or(self.file_effect.as_ref())
    }

    /// Reads one record from the start of `bytes`. `None` means that they are damaged.
    pub fn unpack(&mut self, bytes: &mut &[u8]) -> Option<()> {
        self.other = None;
        let kind = match *bytes.split_off_first()? {
            OTHER => return take(bytes).map(|activity| self.other = Some(activity)),
            number => *EffectKind::ALL.get(usize::from(number) - 1)?,
        };
        let bits = *bytes.split_off_first()?;
        let has = |bit: u8| bits & bit != 0;
        let Activity::Effect(effect) = self.file_effect.get_or_insert_with(blank) else { return None };
        if has(has::NEW_PROCESS) {
            self.last.process = take_number(bytes)?;
        }
        (effect.process, effect.kind) = (ProcessId(self.last.process), kind);
        (effect.outcome, effect.errno, effect.marks, effect.aspect) =
            if has(has::DETAILS) { take(bytes)? } else { (Outcome::Completed, 0, Marks::empty(), None) };
        effect.file = None;
        if has(has::FILE) {
            if has(has::NEW_DEVICE) {
                self.last.device = take_number(bytes)? as u32;
            }
            self.last.inode = self.last.inode.wrapping_add_signed(take_signed(bytes)?);
            let size = if has(has::SIZE) { Some(take_number(bytes)?) } else { None };
            let mode = if has(has::MODE) { Some(take_number(bytes)? as u16) } else { None };
            effect.file = Some(FileState {
                device: self.last.device,
                inode: self.last.inode,
                existed: has(has::EXISTED),
                size,
                mode,
            });
        }

        let Target::Path(Text(Cow::Owned(target))) = &mut effect.target else { return None };
        take_path(bytes, target)?;
        if let Some(Target::Path(Text(Cow::Owned(source)))) = effect.source.take() {
            self.spare_source = source;
        }
        if has(has::SOURCE) {
            let mut source = std::mem::take(&mut self.spare_source);
            source.clone_from(target);
            take_path(bytes, &mut source)?;
            effect.source = Some(Target::Path(Text::composed(source)));
        }
        Some(())
    }
}

fn as_file_effect<'a>(activity: &'a Activity) -> Option<(&'a Effect<'a>, &'a str, Option<&'a str>)> {
    let Activity::Effect(effect @ Effect { target: Target::Path(target), invocation: None, .. }) = activity else {
        return None;
    };
    let source = match &effect.source {
        Some(source) => Some(&**source.path()?),
        None => None,
    };
    effect.hosts.is_empty().then_some((effect, target, source))
}

fn blank() -> Activity<'static> {
    let (errno, marks, source, invocation, file, aspect, hosts) = Default::default();
    let (process, kind, outcome, target) =
        (ProcessId(0), EffectKind::Write, Outcome::Completed, Target::Path(Text::composed("")));
    Activity::Effect(Effect { process, kind, outcome, errno, marks, target, source, invocation, file, aspect, hosts })
}

/// Returns how many bytes it shares with `before`.
fn put_path(out: &mut Vec<u8>, before: &[u8], path: &str) -> usize {
    let words =
        before.as_chunks::<8>().0.iter().zip(path.as_bytes().as_chunks::<8>().0).take_while(|(a, b)| a == b).count();
    let bytes = before[words * 8..].iter().zip(&path.as_bytes()[words * 8..]).take_while(|(a, b)| a == b).count();
    let shared = path.floor_char_boundary(words * 8 + bytes);
    put_number(out, shared as u64);
    put_number(out, (path.len() - shared) as u64);
    out.extend_from_slice(&path.as_bytes()[shared..]);
    shared
}

fn take_path(bytes: &mut &[u8], path: &mut String) -> Option<()> {
    let (shared, length) = (take_number(bytes)? as usize, take_number(bytes)? as usize);
    path.is_char_boundary(shared).then(|| path.truncate(shared))?;
    if length > 0 {
        path.push_str(str::from_utf8(bytes.split_off(..length)?).ok()?);
    }
    Some(())
}

#[cfg(test)]
mod tests;
