//! The clerk: owns the store, writes each block as it comes, and runs the judge in between.

use std::{
    iter,
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::Duration,
};

use anyhow::{Result, anyhow};
use eyewit_core::{
    model::{Activity, Context, Ending, Gap, Launch, Time},
    profile::Profiles,
};

use super::court::{Court, Session};
use crate::{
    clock::Clock,
    evidence::{Block, Place, RunEntry, Store},
    lease::{Lease, Leases},
};

/// Below the store: one lease for each run that has not been concluded.
const LEASES: &str = "running";
/// Blocks in one transaction.
const BATCH: usize = 8;

pub struct Clerk {
    store: Store,
    place: Place,
    clock: Clock,
}

impl Clerk {
    /// Opens the store, and concludes any run in it whose witness died.
    pub fn open(place: Place, clock: Clock) -> Result<Self> {
        let open = || {
            place.create()?;
            let leases = Leases::lock(&place.folder.join(LEASES))?;
            anyhow::Ok((Store::open_to_write(&place.folder, place.file_mode())?, leases.abandoned()?))
        };
        let (store, abandoned) = open().map_err(|error| explain(&place, &error))?;
        let mut clerk = Self { store, place, clock };
        for (lease, run) in abandoned {
            // One damaged run must not stop all later ones.
            if let Err(error) = clerk.recover(&run).and_then(|()| lease.release()) {
                log::warn!("cannot conclude a run whose witness died: {error:#}");
            }
        }
        Ok(clerk)
    }

    pub fn begin(&mut self, run: &RunEntry, launch: Launch) -> Result<Lease> {
        let begin = || {
            let lease = Leases::lock(&self.place.folder.join(LEASES))?.take(&run.id.to_string(), &run.id.0)?;
            self.store.append(run, Block::of(run.started, &[Context::Launch(Box::new(launch))]).as_slice())?;
            anyhow::Ok(lease)
        };
        begin().map_err(|error| explain(&self.place, &error))
    }

    /// Returns the store once `blocks` has closed and the run is judged.
    pub fn serve(
        mut self,
        run: &RunEntry,
        lease: Lease,
        blocks: Receiver<Block>,
        profiles: &Profiles,
    ) -> Result<Store> {
        self.keep(run, &blocks, profiles)
            .and_then(|()| lease.release())
            .map_err(|error| explain(&self.place, &error))?;
        Ok(self.store)
    }

    fn keep(&mut self, run: &RunEntry, blocks: &Receiver<Block>, profiles: &Profiles) -> Result<()> {
        let mut court = Court::open(&self.store, run, profiles)?;
        let mut patience = Duration::MAX;
        loop {
            match blocks.recv_timeout(patience) {
                Ok(first) => self
                    .store
                    .append(run, &iter::once(first).chain(blocks.try_iter()).take(BATCH).collect::<Vec<_>>())?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            patience = match court.sit(&mut self.store, self.clock.now())? {
                Session::Continues => Duration::ZERO,
                Session::Adjourned(until) => until.since(self.clock.now()),
            };
        }
        court.conclude(&mut self.store, self.clock.now())?;
        self.store.tidy()
    }

    fn recover(&mut self, id: &[u8]) -> Result<()> {
        let Some(run) = self.store.runs()?.into_iter().find(|run| run.id.0 == id) else { return Ok(()) };
        let mut has_ended = false;
        self.store.read(run.id, |context| has_ended |= matches!(context, Context::Ending(_)))?;
        if !has_ended {
            let last: Time = self.store.latest(run.id)?;
            let blocks = [
                Block::of(last, &[Activity::Gap(Gap::Abandoned)]),
                Block::of(last, &[Context::Ending(Ending::default())]),
            ];
            self.store.append(&run, &blocks.into_iter().flatten().collect::<Vec<_>>())?;
        }
        // Whatever profiles of its own the run had are not stored. Without them it may only have more findings.
        let profiles = Profiles::with(&[]).map_err(|error| anyhow!(error.message))?;
        Court::open(&self.store, &run, &profiles)?.conclude(&mut self.store, self.clock.now())
    }
}

fn explain(place: &Place, error: &anyhow::Error) -> anyhow::Error {
    let folder = place.folder.display();
    anyhow!(
        "cannot write the store in {folder}: {error:#}\nName a folder that you can write, on a disk with room, with --store."
    )
}
