//! Field offsets from the kernel's BTF, which aya parses but does not expose.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;

const PATH: &str = "/sys/kernel/btf/vmlinux";
const MAGIC: u16 = 0xeb9f;

const STRUCT: u32 = 4;
const UNION: u32 = 5;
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
    /// Two files may each declare a struct of one name.
    structs: HashMap<&'a [u8], Vec<u32>>,
}

fn word(bytes: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(index * 4..)?.first_chunk()?))
}

/// A type's kind, and how many members or values it has.
fn kind_of(record: &[u8]) -> Option<(u32, usize)> {
    word(record, 1).map(|info| (info >> 24 & 0x7f, info as usize & 0xff_ffff))
}

impl<'a> Types<'a> {
    /// `wanted` says which structs will be asked for.
    pub fn parse(btf: &'a [u8], wanted: impl Fn(&[u8]) -> bool) -> Result<Self> {
        ensure!(btf.starts_with(&MAGIC.to_ne_bytes()), "the kernel's BTF does not start as BTF does");
        let section = |offset, length| {
            let start = word(btf, 1)? as usize + word(btf, offset)? as usize;
            btf.get(start..start + word(btf, length)? as usize)
        };
        let (mut rest, strings) = section(2, 3).zip(section(4, 5)).context("the kernel's BTF is cut short")?;
        let mut types = Self { strings, types: Vec::new(), structs: HashMap::default() };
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
            if let Some(name) = (kind == STRUCT).then(|| types.name(record)).flatten().filter(|name| wanted(name)) {
                types.structs.entry(name).or_default().push(types.types.len() as u32);
            }
        }
        Ok(types)
    }

    /// The offset in bytes of a path such as `dentry.d_hash.pprev`.
    pub fn offset(&self, path: &str) -> Result<u32> {
        let mut names = path.split('.');
        let candidates = names.next().and_then(|name| self.structs.get(name.as_bytes()));
        let follow = |&id| {
            names.clone().try_fold((id, 0u32), |(id, offset), name| {
                let (member, within) = self.member(id, name.as_bytes(), DEEPEST)?;
                Some((member, offset.checked_add(within)?))
            })
        };
        let found = candidates.and_then(|ids| ids.iter().find_map(follow));
        found
            .map(|(_, offset)| offset)
            .with_context(|| format!("this kernel has no field {path}, which the probes read"))
    }

    fn name(&self, record: &[u8]) -> Option<&'a [u8]> {
        self.strings.get(word(record, 0)? as usize..)?.split(|&byte| byte == 0).next()
    }

    /// A member's type and offset. It may be inside anonymous structs and unions.
    fn member(&self, id: u32, name: &[u8], depth: usize) -> Option<(u32, u32)> {
        let (record, depth) = (*self.types.get((id as usize).checked_sub(1)?)?, depth.checked_sub(1)?);
        match kind_of(record)?.0 {
            STRUCT | UNION => record[12..].chunks_exact(12).find_map(|member| {
                let (id, offset) = (word(member, 1)?, (word(member, 2)? & 0xff_ffff) / 8);
                match self.name(member)? {
                    b"" => self.member(id, name, depth).map(|(id, within)| (id, offset + within)),
                    found => (found == name).then_some((id, offset)),
                }
            }),
            kind if WRAPPERS.contains(&kind) => self.member(word(record, 2)?, name, depth),
            _ => None,
        }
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
