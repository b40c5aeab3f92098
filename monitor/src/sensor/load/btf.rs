//! Field offsets and functions' signatures from the kernel's BTF, which aya parses but does not expose.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use eyewit_ebpf::layout::MISSING;
use foldhash::HashMap;

const PATH: &str = "/sys/kernel/btf/vmlinux";
const MAGIC: u16 = 0xeb9f;

const POINTER: u32 = 2;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const TYPEDEF: u32 = 8;
const FUNCTION: u32 = 12;
/// TYPEDEF, VOLATILE, CONST, RESTRICT and TYPE_TAG: the kinds that only wrap another type.
const WRAPPERS: [u32; 5] = [8, 9, 10, 11, 18];
/// Deeper nesting than any kernel has. It ends a loop of types.
const DEEPEST: usize = 32;

pub fn check() -> Result<()> {
    ensure!(
        Path::new(PATH).exists(),
        "this kernel does not describe its own types: {PATH} is missing\n\
         Use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of Debian, Ubuntu, Fedora and Amazon Linux are. \
         In a container, mount /sys/kernel/btf."
    );
    Ok(())
}

pub fn read() -> Result<Vec<u8>> {
    check()?;
    fs::read(PATH).with_context(|| format!("cannot read {PATH}"))
}

pub struct Types<'a> {
    strings: &'a [u8],
    /// Each type's three words, and what follows them. The first has the id 1.
    types: Vec<&'a [u8]>,
    /// Structs, functions and typedefs, by name. Two files may each declare one of a name.
    named: HashMap<&'a [u8], Vec<u32>>,
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(index * 4..)?.first_chunk()?))
}

/// A type's kind, and how many members or values it has.
fn kind_of(record: &[u8]) -> Option<(u32, usize)> {
    word(record, 1).map(|info| (info >> 24 & 0x7f, info as usize & 0xff_ffff))
}

fn is(record: &[u8], kind: u32) -> bool {
    kind_of(record).is_some_and(|(found, _)| found == kind)
}

impl<'a> Types<'a> {
    /// `wanted` says which names will be asked for.
    pub fn parse(btf: &'a [u8], wanted: impl Fn(&[u8]) -> bool) -> Result<Self> {
        ensure!(btf.starts_with(&MAGIC.to_ne_bytes()), "the kernel's BTF does not start as BTF does");
        let section = |offset, length| {
            let start = word(btf, 1)? as usize + word(btf, offset)? as usize;
            btf.get(start..start + word(btf, length)? as usize)
        };
        let (mut rest, strings) = section(2, 3).zip(section(4, 5)).context("the kernel's BTF is cut short")?;
        let mut types = Self { strings, types: Vec::new(), named: HashMap::default() };
        while let Some((kind, count)) = kind_of(rest) {
            let extra_words = match kind {
                2 | 7..=12 | 16 | 18 => 0,
                1 | 14 | 17 => 1,
                3 => 3,
                6 | 13 => 2 * count,
                STRUCT | UNION | 15 | 19 => 3 * count,
                _ => bail!("the kernel's BTF has a kind of type, {kind}, that this eyewit does not know"),
            };
            let record;
            (record, rest) = rest.split_at_checked(4 * (3 + extra_words)).context("the kernel's BTF is cut short")?;
            types.types.push(record);
            if matches!(kind, STRUCT | TYPEDEF | FUNCTION)
                && let Some(name) = types.name(record).filter(|name| wanted(name))
            {
                types.named.entry(name).or_default().push(types.types.len() as u32);
            }
        }
        Ok(types)
    }

    /// The offset in bytes of a path such as `dentry.d_hash.pprev`, as [`eyewit_ebpf::layout::FIELDS`] writes them.
    pub fn offset(&self, path: &str) -> Result<u32> {
        let found = path.trim_start_matches('?').split('|').find_map(|spelling| {
            let mut names = spelling.split('.');
            self.ids(STRUCT, names.next()?).find_map(|id| {
                names.clone().try_fold((id, 0u32), |(id, offset), name| {
                    let (member, within) = self.member(id, name.as_bytes(), DEEPEST)?;
                    Some((member, offset.checked_add(within)?))
                })
            })
        });
        let offset = found.map(|(_, offset)| offset).or(path.starts_with('?').then_some(MISSING));
        offset.with_context(|| format!("this kernel has no field {path}, which the probes read"))
    }

    pub fn has_typedef(&self, name: &str) -> bool {
        self.ids(TYPEDEF, name).next().is_some()
    }

    /// For each of a function's parameters, the name of the struct that it points to, or nothing.
    pub fn parameters(&self, function: &str) -> Option<Vec<&'a [u8]>> {
        let prototype = self.unwrapped(word(self.record(self.ids(FUNCTION, function).next()?)?, 2)?)?;
        let pointee = |parameter: &[u8]| {
            let pointer = self.unwrapped(word(parameter, 1)?).filter(|record| is(record, POINTER))?;
            self.name(self.unwrapped(word(pointer, 2)?).filter(|record| is(record, STRUCT))?)
        };
        Some(prototype[12..].chunks_exact(8).map(|parameter| pointee(parameter).unwrap_or_default()).collect())
    }

    fn ids(&self, kind: u32, name: &str) -> impl Iterator<Item = u32> {
        let ids = self.named.get(name.as_bytes()).into_iter().flatten().copied();
        ids.filter(move |id| self.record(*id).is_some_and(|record| is(record, kind)))
    }

    fn record(&self, id: u32) -> Option<&'a [u8]> {
        self.types.get((id as usize).checked_sub(1)?).copied()
    }

    /// The type behind any typedefs and qualifiers.
    fn unwrapped(&self, id: u32) -> Option<&'a [u8]> {
        let chain = std::iter::successors(self.record(id), |record| self.record(word(record, 2)?));
        chain.take(DEEPEST).find(|record| !WRAPPERS.iter().any(|kind| is(record, *kind)))
    }

    fn name(&self, record: &[u8]) -> Option<&'a [u8]> {
        self.strings.get(word(record, 0)? as usize..)?.split(|&byte| byte == 0).next()
    }

    /// A member's type and offset. It may be inside anonymous structs and unions.
    fn member(&self, id: u32, name: &[u8], depth: usize) -> Option<(u32, u32)> {
        let record = self.unwrapped(id).filter(|record| is(record, STRUCT) || is(record, UNION))?;
        record[12..].chunks_exact(12).find_map(|member| {
            let (id, offset) = (word(member, 1)?, (word(member, 2)? & 0xff_ffff) / 8);
            match self.name(member)? {
                b"" => self.member(id, name, depth.checked_sub(1)?).map(|(id, within)| (id, offset + within)),
                found => (found == name).then_some((id, offset)),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// `struct outer { int pad; union { const struct inner at; }; }` and `struct inner { int pad; int field; }`.
    fn sample() -> Vec<u8> {
        let strings = b"\0outer\0inner\0pad\0at\0field\0";
        #[rustfmt::skip]
        let types: [u32; 31] = [
            0, 1 << 24, 4, 32,
            7, STRUCT << 24 | 2, 8, 13, 1, 0, 20, 1, 32,
            0, 10 << 24, 2,
            0, UNION << 24 | 1, 8, 17, 3, 0,
            1, STRUCT << 24 | 2, 16, 13, 1, 0, 0, 4, 64,
        ];
        let header = [u32::from(MAGIC) | 1 << 16, 24, 0, 124, 124, strings.len() as u32];
        [bytemuck::cast_slice(&header), bytemuck::cast_slice(&types), &strings[..]].concat()
    }

    #[test]
    fn finds_a_field_through_an_anonymous_union_and_a_qualifier() {
        let btf = sample();
        let types = Types::parse(&btf, |_| true).unwrap();
        assert_eq!(types.offset("outer.at.field").unwrap(), 12);
        assert_eq!(types.offset("outer.gone|outer.at").unwrap(), 8);
        assert_eq!(types.offset("?outer.gone").unwrap(), MISSING);
        assert_eq!(
            types.offset("outer.gone").unwrap_err().to_string(),
            "this kernel has no field outer.gone, which the probes read"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_cut_file_is_refused_and_a_damaged_one_is_survived(index in 0..170usize, byte: u8) {
            let mut btf = sample();
            prop_assert!(Types::parse(&btf[..index], |_| true).is_err());
            btf[index] = byte;
            drop(Types::parse(&btf, |_| true).map(|types| types.offset("outer.at.field")));
        }
    }
}
