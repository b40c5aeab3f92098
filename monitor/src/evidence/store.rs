//! The SQLite file. It holds opaque blocks in one order, and beside them only ids, times and counts.

use std::{fs::OpenOptions, os::unix::fs::OpenOptionsExt, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use eyewit_core::model::{RunId, Time};
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior, config::DbConfig, params};
use sha2::{Digest, Sha256};
use zstd::bulk::Compressor;

use super::block::{Block, Contents, Record, Stream};

const FILE: &str = "evidence.db";
/// Of the tables, and of each block that this release writes.
const FORMAT: u32 = 1;
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"eyew");
const COMPRESSION_LEVEL: i32 = 1;
/// Far more than any block that eyewit writes.
const LARGEST_BLOCK_BYTES: usize = 64 << 20;
/// How long to wait for another run that is writing to the same store.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

const SCHEMA: &str = "
    CREATE TABLE runs (
        id        BLOB PRIMARY KEY,
        tenant    TEXT NOT NULL,
        started   INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE blocks (
        sequence  INTEGER PRIMARY KEY,
        run       BLOB NOT NULL REFERENCES runs,
        stream    INTEGER NOT NULL,
        tenant    TEXT NOT NULL,
        retention TEXT NOT NULL,
        format    INTEGER NOT NULL,
        earliest  INTEGER NOT NULL,
        latest    INTEGER NOT NULL,
        effects   INTEGER NOT NULL,
        chain     BLOB NOT NULL,
        body      BLOB NOT NULL
    ) STRICT;
    CREATE INDEX blocks_by_run ON blocks (run, stream);";

pub struct Store {
    connection: Connection,
    /// Kept, as making one costs more than a small block does.
    compressor: Compressor<'static>,
}

#[derive(Clone)]
pub struct RunEntry {
    pub id: RunId,
    pub tenant: String,
    pub started: Time,
}

impl Store {
    /// `mode` is that of a new file. The caller keeps other writers from opening the store meanwhile.
    pub fn open_to_write(folder: &Path, mode: u32) -> Result<Self> {
        let path = folder.join(FILE);
        OpenOptions::new().append(true).create(true).mode(mode).open(&path)?;
        let store = Self::open(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let connection = &store.connection;
        // Otherwise SQLite deletes the log's files at the end, and a reader who cannot write the folder needs them.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
            connection.execute_batch(&format!(
                "PRAGMA journal_mode = WAL;
                 BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; PRAGMA application_id = {APPLICATION_ID}; COMMIT;"
            ))?;
        }
        store.check_format()
    }

    pub fn open_to_read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        // SQLite would not say why it cannot open the file.
        OpenOptions::new().read(true).open(&path)?;
        Self::open(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?.check_format()
    }

    fn open(path: &Path, flags: OpenFlags) -> Result<Self> {
        // With the bundled SQLite, a relative path that starts with `file:` would be taken for a URI.
        let connection =
            Connection::open_with_flags(std::path::absolute(path)?, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        let mut compressor = Compressor::new(COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        Ok(Self { connection, compressor })
    }

    fn check_format(self) -> Result<Self> {
        let pragma = |name| self.connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
        ensure!(pragma("application_id")? == APPLICATION_ID, "its {FILE} is not an eyewit store");
        let format = pragma("user_version")?;
        ensure!(format == FORMAT, "it has format {format}, and this eyewit reads format {FORMAT}: upgrade eyewit");
        Ok(self)
    }

    /// Durably, and all or none.
    pub fn append(&mut self, run: &RunEntry, blocks: &[Block]) -> Result<()> {
        if blocks.is_empty() {
            return Ok(());
        }
        let bodies =
            blocks.iter().map(|block| self.compressor.compress(&block.bytes)).collect::<Result<Vec<_>, _>>()?;

        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)")?;
        insert.execute(params![run.id.0, run.tenant, run.started.0 as i64])?;
        let mut last = transaction.prepare_cached("SELECT chain FROM blocks ORDER BY sequence DESC LIMIT 1")?;
        let mut chain: [u8; 32] = last.query_row([], |row| row.get(0)).optional()?.unwrap_or_default();
        insert = transaction.prepare_cached("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (block, body) in blocks.iter().zip(bodies) {
            let (stream, earliest, latest) = (block.stream, block.earliest.0 as i64, block.latest.0 as i64);
            let columns =
                (run.id.0, stream as u8, &run.tenant, stream.retention(), FORMAT, earliest, latest, block.effects);
            chain = Sha256::new_with_prefix(chain)
                .chain_update(postcard::to_stdvec(&columns)?)
                .chain_update(&body)
                .finalize()
                .into();
            insert.execute(params![
                columns.0, columns.1, columns.2, columns.3, FORMAT, earliest, latest, columns.7, chain, body
            ])?;
        }
        drop((insert, last));
        Ok(transaction.commit()?)
    }

    /// Folds the log into the main file, unless someone is using it.
    pub fn tidy(&self) -> Result<()> {
        self.connection.busy_timeout(Duration::ZERO)?;
        Ok(self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<RunEntry>> {
        let mut select = self.connection.prepare("SELECT id, tenant, started FROM runs ORDER BY rowid")?;
        let entry = |row: &rusqlite::Row| {
            Ok(RunEntry { id: RunId(row.get(0)?), tenant: row.get(1)?, started: Time(row.get::<_, i64>(2)? as u64) })
        };
        Ok(select.query_map([], entry)?.collect::<Result<_, _>>()?)
    }

    /// The time of a run's last record.
    pub fn latest(&self, run: RunId) -> Result<Time> {
        let latest: i64 =
            self.connection.query_row("SELECT max(latest) FROM blocks WHERE run = ?", [run.0], |row| row.get(0))?;
        Ok(Time(latest as u64))
    }

    /// For each block of a run's activity, the cursor that is just before it, and how many effects it has.
    pub fn activity_blocks(&self, run: RunId) -> Result<Vec<(i64, u32)>> {
        let mut select = self
            .connection
            .prepare("SELECT sequence - 1, effects FROM blocks WHERE run = ? AND stream = ? ORDER BY sequence")?;
        let rows = select.query_map(params![run.0, Stream::Activity as u8], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// The stream's next block. `cursor` starts at 0, and is moved past the block.
    pub fn next_block(&self, run: RunId, stream: Stream, cursor: &mut i64) -> Result<Option<Contents>> {
        let mut select = self.connection.prepare_cached(
            "SELECT sequence, body FROM blocks WHERE run = ? AND stream = ? AND sequence > ? ORDER BY sequence LIMIT 1",
        )?;
        let row =
            select.query_row(params![run.0, stream as u8, *cursor], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?)));
        let Some((sequence, body)) = row.optional()? else { return Ok(None) };
        *cursor = sequence;
        let size = zstd::zstd_safe::get_frame_content_size(&body).ok().flatten().unwrap_or(0) as usize;
        let bytes = zstd::bulk::decompress(&body, size.min(LARGEST_BLOCK_BYTES));
        Ok(Some(Contents(bytes.with_context(|| format!("block {sequence} of the evidence is damaged"))?)))
    }

    /// Visits all of a stream's records.
    pub fn read<R>(&self, run: RunId, mut visit: impl FnMut(R)) -> Result<()>
    where
        R: Record + serde::de::DeserializeOwned,
    {
        let mut cursor = 0;
        while let Some(block) = self.next_block(run, R::STREAM, &mut cursor)? {
            block.for_each(&mut visit)?;
        }
        Ok(())
    }
}
