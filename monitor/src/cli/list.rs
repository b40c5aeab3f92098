//! `eyewit effects` and `eyewit findings`.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, anyhow};
use eyewit_core::model::{EffectKind, FindingKind, Verdict, Word};
use foldhash::HashMap;
use nix::unistd::geteuid;

use super::Filter;
use crate::{
    evidence::{Places, Run, Store},
    report::{json, table},
};

pub fn effects(filter: &Filter<EffectKind>, places: &Places) -> Result<()> {
    each_run(filter, places, |run, out| {
        let mut table = table::Effects::of(run);
        run.each_effect(|seen| match filter.admits(seen.time, seen.effect.kind, [seen.case.verdict]) {
            true if filter.json => Ok(json::effect(out, run, seen)?),
            true => Ok(table.row(out, seen)?),
            false => Ok(()),
        })
    })
}

pub fn findings(filter: &Filter<FindingKind>, places: &Places) -> Result<()> {
    each_run(filter, places, |run, out| {
        let mut verdicts = HashMap::<_, Vec<Verdict>>::default();
        run.cases().for_each(|case| verdicts.entry(case.finding).or_default().push(case.verdict));
        for finding in &run.findings {
            let held = verdicts.remove(&Some(finding.number)).unwrap_or_default();
            match filter.admits(finding.time, finding.kind, held) {
                true if filter.json => json::finding(out, run, finding)?,
                true => out.write_all(table::finding(run, finding).as_bytes())?,
                false => {}
            }
        }
        Ok(())
    })
}

fn each_run<Kind: Word + PartialEq>(
    filter: &Filter<Kind>,
    places: &Places,
    list: impl Fn(&Run, &mut dyn Write) -> Result<()>,
) -> Result<()> {
    let folder = places.store(geteuid()).folder;
    let store = Store::open_to_read(&folder).map_err(|error| match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::NotFound) => {
            anyhow!("there is no store in {}\nStart with `eyewit run`, or name another with --store.", folder.display())
        }
        _ => error.context(format!("cannot read the store in {}", folder.display())),
    })?;
    // JSON has no colour to take out.
    let stdout: Box<dyn Write> =
        if filter.json { Box::new(io::stdout().lock()) } else { Box::new(anstream::stdout().lock()) };
    let mut out = BufWriter::with_capacity(64 << 10, stdout);
    for entry in filter.runs(store.runs()?)? {
        list(&Run::read(&store, entry.id)?, &mut out)?;
    }
    Ok(out.flush()?)
}
