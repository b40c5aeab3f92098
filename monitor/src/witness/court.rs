//! Feeding the judge from the store, by cursor, and storing what it concludes. Live runs and recovery share this.

use anyhow::{Context as _, Result};
use eyewit_core::{
    judge::{Judge, Progress},
    model::{Context, Time},
    profile::Profiles,
};

use crate::evidence::{Activities, Block, RunEntry, Store, Stream};

pub struct Court<'a> {
    run: &'a RunEntry,
    judge: Judge<'a>,
    activity: Activities,
    activity_cursor: i64,
    context_cursor: i64,
}

pub enum Session {
    /// There is more in the store to judge.
    Continues,
    /// Nothing more can be judged until more is stored, or until this time.
    Adjourned(Time),
}

impl<'a> Court<'a> {
    pub fn open(store: &Store, run: &'a RunEntry, profiles: &'a Profiles) -> Result<Self> {
        let (mut launch, first) = (None, store.next_block(run.id, Stream::Context, &mut 0)?);
        first.into_iter().try_for_each(|block| {
            block.for_each(|context| {
                if let Context::Launch(found) = context {
                    launch = Some(*found)
                }
            })
        })?;
        let judge =
            Judge::new(launch.with_context(|| format!("run {} has no record of its launch", run.id))?, profiles);
        Ok(Self { run, judge, activity: Activities::default(), activity_cursor: 0, context_cursor: 0 })
    }

    /// Judges one block at most, so that storing never waits long for judging.
    pub fn sit(&mut self, store: &mut Store, now: Time) -> Result<Session> {
        let session = self.judge_block(store, now)?;
        self.record(store, now)?;
        Ok(session)
    }

    /// Judges all that is left of a run that has ended.
    pub fn conclude(mut self, store: &mut Store, now: Time) -> Result<()> {
        while let Session::Continues = self.judge_block(store, Time::END)? {
            if self.judge.has_many_judgements() {
                self.record(store, now)?;
            }
        }
        self.judge.pass(Time::END);
        self.record(store, now)
    }

    fn judge_block(&mut self, store: &Store, now: Time) -> Result<Session> {
        self.hear(store, now)?;
        while let Some((time, activity)) = self.activity.peek()? {
            if let Progress::Waiting { until } = self.judge.witness(time, activity) {
                return Ok(if self.hear(store, now)? || until <= now {
                    Session::Continues
                } else {
                    Session::Adjourned(until)
                });
            }
            self.activity.advance();
        }
        let next = store.next_block(self.run.id, Stream::Activity, &mut self.activity_cursor)?;
        Ok(next
            .map(|block| self.activity = block.activities())
            .map_or(Session::Adjourned(Time::END), |()| Session::Continues))
    }

    /// Returns whether there was anything new. The judge is told the time only once it has heard all until then.
    fn hear(&mut self, store: &Store, now: Time) -> Result<bool> {
        let before = self.context_cursor;
        while !self.judge.is_crowded() {
            let Some(block) = store.next_block(self.run.id, Stream::Context, &mut self.context_cursor)? else {
                self.judge.set_time(now);
                break;
            };
            block.for_each(|context| self.judge.hear(context))?;
        }
        Ok(self.context_cursor != before)
    }

    fn record(&mut self, store: &mut Store, now: Time) -> Result<()> {
        store.append(self.run, Block::of(now, &self.judge.take_judgements()).as_slice())
    }
}
