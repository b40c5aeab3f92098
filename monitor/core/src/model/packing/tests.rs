use proptest::{option, prelude::*, sample::select};

use super::*;
use crate::{model::Aspect, parse::seeded};

fn activity() -> impl Strategy<Value = Activity<'static>> {
    // The two accents share their first byte.
    let target = || {
        ("(/long-folder|/[aéè]{0,3}){0,4}", 0..9u8).prop_map(|(text, form)| match form {
            0 => Target::Unix(Text::composed(text)),
            _ => Target::Path(Text::composed(text)),
        })
    };
    let file = (0..2u32, any::<u64>(), any::<bool>(), any::<Option<u64>>(), any::<Option<u16>>())
        .prop_map(|(device, inode, existed, size, mode)| FileState { device, inode, existed, size, mode });
    let details = option::of((select(Outcome::ALL), any::<u8>(), 0..512u16, option::of(select(Aspect::ALL))));
    (0..3u64, select(EffectKind::ALL), target(), option::of(target()), option::of(file), details).prop_map(
        |(process, kind, target, source, file, details)| {
            let (outcome, errno, marks, aspect) = details.unwrap_or((Outcome::Completed, 0, 0, None));
            let (process, marks, invocation, hosts) =
                (ProcessId(process), Marks::from_bits_retain(marks), None, Vec::new());
            Activity::Effect(Effect {
                process,
                kind,
                outcome,
                errno,
                marks,
                target,
                source,
                invocation,
                file,
                aspect,
                hosts,
            })
        },
    )
}

fn packed(all: &[Activity]) -> Vec<u8> {
    let (mut packer, mut bytes) = (Packer::default(), Vec::new());
    all.iter().for_each(|activity| packer.pack(activity, &mut bytes));
    bytes
}

fn unpacked(mut bytes: &[u8]) -> Option<Vec<Activity<'static>>> {
    let (mut unpacker, mut all) = (Unpacker::default(), Vec::new());
    while !bytes.is_empty() {
        unpacker.unpack(&mut bytes)?;
        all.extend(unpacker.current().cloned());
    }
    Some(all)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn what_is_packed_comes_back(all in prop::collection::vec(activity(), 1..12)) {
        prop_assert_eq!(unpacked(&packed(&all)), Some(all));
    }

    #[test]
    fn a_cut_is_noticed_and_other_damage_is_survived(all in prop::collection::vec(activity(), 1..6), at: prop::sample::Index, byte: u8) {
        let mut bytes = packed(&all);
        prop_assert_eq!(unpacked(&bytes[..bytes.len() - 1]), None);
        *at.get_mut(&mut bytes) = byte;
        unpacked(&bytes);
    }
}
